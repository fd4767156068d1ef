//! The jobs of one session: one for each prompt, and one for each sub-agent.

use std::collections::HashMap;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use evidence_agents::{Ending, Fields, Hook, Moment, Step, Turn, What};
use evidence_bundle_format::JobId;
use evidence_hash_chain::Digest;

use super::calls::Calls;
use super::files::Look;
use super::job::{Job, Source};
use super::sink::Sink;
use super::tail::Tail;
use crate::activity::Diary;
use crate::script;

/// While no hook comes, what has been settled is written this often.
const QUIET: Duration = Duration::from_millis(500);
/// How long a transcript may take to catch up with a hook.
const LAG: Duration = Duration::from_secs(3);

pub(super) enum Happening {
    Hook(Box<Hook>, Look),
    /// The agent has left through this hook, which waits for the last job, or else has died.
    Gone(Option<UnixStream>, Look),
}

/// A transcript, and the place of its next step.
struct Log {
    tail: Tail,
    next: Option<usize>,
    history: usize,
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
    };
    loop {
        let mut next = happenings.recv_timeout(QUIET);
        if matches!(next, Err(RecvTimeoutError::Timeout)) {
            // In this order, every step that is read has had its hooks.
            session.read_transcripts();
            next = happenings.recv_timeout(Duration::ZERO);
        }
        match next {
            Ok(Happening::Hook(hook, look)) => session.take(*hook, look),
            Ok(Happening::Gone(hook, look)) => return session.close(hook, look),
            Err(RecvTimeoutError::Disconnected) => return session.close(None, Look::default()),
            Err(RecvTimeoutError::Timeout) => session.write_settled(),
        }
    }
}

impl Log {
    fn source(&mut self) -> Source<'_> {
        Source { transcript: &self.tail.transcript, next: &mut self.next, history: self.history }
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
        if matches!(hook.moment, Moment::Prompt | Moment::SubAgentStart | Moment::BeforeCall) {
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
            let mut tail = Tail::new(self.diary.agent, transcript);
            // It may not have been made yet.
            let _ =
                if who.is_some() { tail.read() } else { tail.read_to(self.place.transcript_bytes) };
            let history = if who.is_some() { 0 } else { tail.transcript.steps().len() };
            self.logs.insert(who.clone(), Log { tail, next: None, history });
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
            self.parent = Some(id);
            job.write_start();
            self.sink.send(job.script.take(), false);
        }
        self.jobs.insert(who.clone(), job);
    }

    fn read_transcripts(&mut self) {
        // One that cannot be read is admitted when its job ends.
        self.logs
            .iter_mut()
            .filter(|(who, _)| self.jobs.contains_key(who))
            .for_each(|(_, log)| drop(log.tail.read()));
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
        // A call that another agent was refused did not run beside this one's.
        self.read_transcripts();
        self.logs.values().for_each(|log| self.calls.end_refused(&log.tail.transcript));
        self.with_job(who, |session, job, log| {
            let (has_ended, began) = (matches!(ending, Ending::Answered | Ending::Failed(_)), Instant::now());
            let mut has_caught_up = || log.tail.read().is_ok() && job.has_ending(&log.source(), answer);
            let mut is_whole = has_caught_up();
            while has_ended && !is_whole && began.elapsed() < LAG {
                std::thread::sleep(Duration::from_millis(20));
                is_whole = has_caught_up();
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

    fn close(mut self, hook: Option<UnixStream>, look: Look) {
        self.see(look);
        let reason = if hook.is_some() {
            "the agent was stopped before it answered"
        } else {
            "the agent's process died"
        };
        // Sub-agents come first, so that their calls are known to be theirs.
        let mut open = Vec::from_iter(self.jobs.keys().cloned());
        open.sort();
        open.iter().rev().for_each(|who| self.end(who, Ending::CutOff(reason), None));
        drop(hook);
        self.sink.close();
    }
}
