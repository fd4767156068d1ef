//! The jobs of one session: one for each prompt, and one for each sub-agent.

use std::collections::HashMap;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use evidence_agents::{Ending, Fields, Hook, Moment, Step, Turn, What};
use evidence_bundle_format::JobId;
use evidence_hash_chain::Digest;

use super::calls::Calls;
use super::files::Look;
use super::job::Job;
use super::log::Log;
use super::sink::Sink;
use crate::activity::Diary;
use crate::script;

/// While no hook comes, what has been settled is written this often.
const QUIET: Duration = Duration::from_millis(500);

pub(super) enum Happening {
    Hook(Box<Hook>, Look),
    Gone(Parting, Look),
}

/// Why no more hooks will come.
pub(super) enum Parting {
    /// The agent has left through this hook, which waits for the last job.
    Left(UnixStream),
    Died,
    RecorderStopped,
}

struct Session<'a> {
    diary: &'a Diary,
    sink: Sink,
    id: String,
    /// The session's transcript is under `None`, and each sub-agent's under its id. So are the jobs.
    logs: HashMap<Option<String>, Log>,
    jobs: HashMap<Option<String>, Job>,
    calls: Calls,
    /// The last job of a prompt.
    parent: Option<JobId>,
    place: Look,
    /// Whether no prompt has come yet, so that a job is the rest of a run that began before.
    is_late: bool,
}

pub(super) fn record(diary: &Diary, happenings: Receiver<Happening>) {
    let (logs, jobs, calls, place) = Default::default();
    let mut session = Session {
        diary,
        sink: Sink::new(diary.clone()),
        id: String::new(),
        logs,
        jobs,
        calls,
        parent: None,
        place,
        is_late: true,
    };
    loop {
        let mut next = happenings.recv_timeout(QUIET);
        if matches!(next, Err(RecvTimeoutError::Timeout)) {
            // In this order, every step that is read has had its hooks.
            session.read_transcripts(u64::MAX);
            next = happenings.recv_timeout(Duration::ZERO);
        }
        match next {
            Ok(Happening::Hook(hook, look)) => session.take(*hook, look),
            Ok(Happening::Gone(parting, look)) => return session.close(parting, look),
            Err(RecvTimeoutError::Disconnected) => {
                return session.close(Parting::RecorderStopped, Look::default());
            }
            Err(RecvTimeoutError::Timeout) => session.write_settled(),
        }
    }
}

impl Session<'_> {
    fn take(&mut self, hook: Hook, look: Look) {
        self.id.clone_from(&hook.session);
        let (who, only_reads) = (hook.sub_agent.clone(), look.is_skipped);
        let is_same_run = self.jobs.get(&who).is_some_and(|job| {
            who.is_some() || (job.prompt_id.is_some() && job.prompt_id == hook.prompt_id)
        });
        if hook.moment == Moment::Prompt && !is_same_run {
            // What the user changed before this prompt is no job's.
            self.end(&who, Ending::CutOff("another prompt came before an answer"), None);
        }
        self.see(look);
        if matches!(hook.moment, Moment::SessionStart | Moment::Prompt) {
            self.diary.ran();
        }
        self.is_late &= hook.moment != Moment::Prompt || who.is_some();
        if matches!(hook.moment, Moment::Prompt | Moment::SubAgentStart | Moment::BeforeCall)
            || (hook.moment == Moment::Answer && who.is_none() && self.has_run_without_job())
        {
            self.open(&who, self.transcript_of(&hook), hook.prompt_id.clone(), hook.prompt.clone());
        }
        match hook.moment {
            Moment::BeforeCall => self.calls.begin(hook, only_reads),
            Moment::AfterCall if self.jobs.contains_key(&who) => self.calls.end(hook, only_reads),
            Moment::AfterCalls => self.calls.end_all(who.as_deref()),
            Moment::Answer => self.end(&who, Ending::Answered, hook.answer.as_deref()),
            Moment::Failure => {
                self.end(&who, Ending::Failed(hook.answer.unwrap_or_default()), None)
            }
            Moment::Interrupt => self.end(&who, Ending::Cancelled, None),
            _ => {}
        }
    }

    /// Another hook can make the agent go on after its answer, and a recorder can be started late.
    fn has_run_without_job(&mut self) -> bool {
        !self.jobs.contains_key(&None)
            && self.logs.get_mut(&None).is_none_or(|log| log.wait_until(Log::has_new_turn))
    }

    fn see(&mut self, mut look: Look) {
        self.calls.now += 1;
        if !self.jobs.is_empty() {
            let now = self.calls.now;
            self.calls.changes.extend(look.changes.drain(..).map(|change| (now, change)));
        }
        if let Some(failure) = look.failure.take() {
            let gap = Fields::of("gap")
                .text("reason", &*format!("the files could not be looked at: {failure}"));
            self.jobs.get_mut(&None).into_iter().for_each(|job| job.script.add(gap.clone()));
            self.diary.failed(failure);
        }
        self.place = Look { changes: Vec::new(), ..look };
    }

    fn transcript_of(&self, hook: &Hook) -> PathBuf {
        let named = Path::new(hook.transcript.as_deref().unwrap_or_default());
        let beside = hook
            .sub_agent
            .as_ref()
            .and_then(|id| self.diary.agent.sub_agent_path(named, &self.id, id));
        hook.sub_agent_transcript
            .as_ref()
            .map(PathBuf::from)
            .or(beside)
            .unwrap_or_else(|| named.to_owned())
    }

    /// Begins a job, unless this agent has one.
    fn open(
        &mut self,
        who: &Option<String>,
        transcript: PathBuf,
        prompt_id: Option<String>,
        prompt: Option<String>,
    ) {
        if let Some(job) = self.jobs.get_mut(who) {
            if job.prompt.is_none() && prompt.is_some() {
                (job.prompt_id, job.prompt) = (prompt_id, prompt);
            }
            return;
        }
        if self.logs.get(who).is_none_or(|log| log.tail.path != transcript) {
            let history_bytes = if who.is_some() { 0 } else { self.place.transcript_bytes };
            let mut log = Log::new(self.diary.agent, transcript, history_bytes);
            if self.is_late {
                log.skip_recorded(&self.diary.store)
                    .unwrap_or_else(|error| self.diary.failed(error));
            }
            self.logs.insert(who.clone(), log);
        }
        let (now, Look { folder, work_tree, commit, .. }) = (self.diary.store.now(), &self.place);
        let id = JobId::derived(Digest::of(format!(
            "{} {who:?} {now} {} {}",
            self.id,
            self.calls.now,
            std::process::id()
        )));
        let start = script::start(
            self.diary.agent,
            "hook",
            Some(&self.id),
            self.parent.as_ref().filter(|_| who.is_some()),
        )
        .text("user", whoami::username().ok().as_deref())
        .text("workspaceDir", folder.as_deref())
        .text("workTree", work_tree.as_deref())
        .text("gitCommit", commit.as_deref());
        let mut job = Job::new(id.clone(), start, who.clone(), &self.calls);
        (job.prompt_id, job.prompt) = (prompt_id, prompt);
        // A sub-agent's prompt may be only in its transcript.
        if who.is_none() {
            job.write_start();
            if self.parent.replace(id).is_none() && self.is_late {
                job.script
                    .add(Fields::of("gap").text("reason", "the run began before this recording"));
            }
            self.sink.send(job.script.take(), false);
        }
        self.jobs.insert(who.clone(), job);
    }

    /// The limit is on the bytes of the session's own.
    fn read_transcripts(&mut self, limit: u64) {
        // One that cannot be read is admitted when its job ends.
        self.logs.iter_mut().filter(|(who, _)| self.jobs.contains_key(who)).for_each(
            |(who, log)| drop(log.tail.read_to(if who.is_none() { limit } else { u64::MAX })),
        );
    }

    fn write_settled(&mut self) {
        for who in Vec::from_iter(self.jobs.keys().cloned()) {
            self.with_job(&who, |session, job, log| {
                session.write_steps(job, log, false);
                session.sink.send(job.script.take(), false);
            });
        }
        self.sink.keep_up();
    }

    fn with_job(&mut self, who: &Option<String>, work: impl FnOnce(&mut Self, &mut Job, &mut Log)) {
        let Some(mut job) = self.jobs.remove(who) else { return };
        let Some(mut log) = self.logs.remove(who) else { return };
        work(self, &mut job, &mut log);
        self.logs.insert(who.clone(), log);
        self.jobs.insert(who.clone(), job);
    }

    /// Gives how the steps end, if they show that.
    fn write_steps(&mut self, job: &mut Job, log: &mut Log, is_last: bool) -> Option<Ending> {
        let path = log.tail.path.clone();
        let mut source = log.source();
        let steps = job.pending(&mut source, is_last);
        let steps = if is_last { steps } else { &steps[..job.settled(&source)] };
        for step in steps {
            // Gemini CLI has no hooks for a sub-agent, whose call has ended by now.
            if let What::SubAgent(id) = &step.what
                && !self.logs.contains_key(&Some(id.clone()))
                && !self
                    .diary
                    .agent
                    .hooks
                    .iter()
                    .any(|(_, moment)| *moment == Moment::SubAgentStart)
                && let Some(path) = self.diary.agent.sub_agent_path(&path, &self.id, id)
            {
                let who = Some(id.clone());
                self.open(&who, path, None, None);
                self.finish(&who, Ending::CutOff("the sub-agent gave no answer"), None);
            }
            job.write_step(step, source.transcript, &mut self.calls);
        }
        *source.next = source.next.map(|next| next + steps.len());
        Ending::of(steps.iter())
    }

    fn end(&mut self, who: &Option<String>, ending: Ending, answer: Option<&str>) {
        self.finish(who, ending, answer);
        if self.jobs.is_empty() {
            self.calls = Calls { now: self.calls.now, ..Calls::default() };
        }
    }

    fn finish(&mut self, who: &Option<String>, ending: Ending, answer: Option<&str>) {
        // The agent may have gone on since its answer, so its transcript is first read only that far.
        let limit =
            if who.is_none() && answer.is_some() { self.place.transcript_bytes } else { u64::MAX };
        self.read_transcripts(limit);
        // A call that another agent was refused did not run beside this one's.
        self.logs.values().for_each(|log| self.calls.end_refused(&log.tail.transcript));
        self.with_job(who, |session, job, log| {
            if matches!(ending, Ending::Answered | Ending::Failed(_)) {
                log.wait_until(|log| job.has_ending(&log.source(), answer));
            }
            let shown = session.write_steps(job, log, true);
            job.write_rest(&log.tail.transcript, &mut session.calls);
            if shown.is_none() && ending == Ending::Answered {
                let turn = answer.map(|text| What::Turn(Turn { text: text.to_owned(), ..Turn::default() }));
                let gap = What::Gap("the transcript could not be read to the answer, so turns and their tokens are missing".into());
                turn.into_iter().chain([gap]).for_each(|what| job.script.add_step(&Step::of_hook(what), &log.tail.transcript));
                session.diary.failed(format!("{} could not be read to its answer", log.tail.path.display()));
            }
            let ending = match (ending, shown) {
                (Ending::Answered | Ending::CutOff(_), Some(shown @ (Ending::Failed(_) | Ending::Cancelled))) => shown,
                // A reply is no answer while one of its calls has not been written down.
                (Ending::CutOff(_), Some(shown)) if who.is_some() && session.calls.calls.iter().all(|call| call.sub_agent != *who || call.ended.is_some()) => shown,
                (ending, _) => ending,
            };
            job.script.add(ending.fields());
            session.sink.send(job.script.take(), true);
        });
        self.jobs.remove(who);
    }

    fn close(mut self, parting: Parting, look: Look) {
        self.see(look);
        let (reason, hook) = match parting {
            Parting::Left(hook) => ("the agent was stopped before it answered", Some(hook)),
            Parting::Died => ("the agent's process died", None),
            Parting::RecorderStopped => ("the recorder was stopped", None),
        };
        // Sub-agents come first, so that their calls are known to be theirs.
        let mut open = Vec::from_iter(self.jobs.keys().cloned());
        open.sort();
        open.iter().rev().for_each(|who| self.end(who, Ending::CutOff(reason), None));
        drop(hook);
        self.sink.close();
    }
}
