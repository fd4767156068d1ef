//! The jobs of one session: one for each prompt, and one for each sub-agent.

use std::collections::HashMap;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use evidence_agents::{Ending, Fields, Hook, Moment, Step, Turn, What};
use evidence_bundle_format::JobId;
use evidence_hash_chain::Digest;

use super::calls::{Call, Calls};
use super::files::Look;
use super::job::Job;
use super::sink::Sink;
use super::tail::Tail;
use crate::activity::Diary;
use crate::script;

/// While no hook comes, what has been settled is written this often.
const QUIET: Duration = Duration::from_millis(500);

/// What the listener tells the session's thread, with what it found in the files at that moment.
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
    tails: HashMap<Option<String>, Tail>,
    jobs: HashMap<Option<String>, Job>,
    calls: Calls,
    /// The last job of a prompt.
    parent: Option<JobId>,
    /// The last look, for the folder, the commit and the transcript's size.
    place: Look,
    /// Whether no prompt has come yet, so that a job is the rest of a run that began before.
    is_late: bool,
}

pub(super) fn record(diary: &Diary, happenings: Receiver<Happening>) {
    let (tails, jobs, calls, place) = Default::default();
    let mut session = Session {
        diary,
        sink: Sink::new(diary.clone()),
        id: String::new(),
        tails,
        jobs,
        calls,
        parent: None,
        place,
        is_late: true,
    };
    loop {
        let mut next = happenings.recv_timeout(QUIET);
        if matches!(next, Err(RecvTimeoutError::Timeout)) {
            // Look for hooks again after reading, so that no step is written before its hooks.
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

    /// Whether the agent has worked with no job open. A user's hook can make it go on after its
    /// answer, and this recorder may have started in the middle of a run.
    fn has_run_without_job(&mut self) -> bool {
        !self.jobs.contains_key(&None)
            && self.tails.get_mut(&None).is_none_or(|tail| tail.wait_until(Tail::has_new_turn))
    }

    fn see(&mut self, mut look: Look) {
        self.calls.now += 1;
        if !self.jobs.is_empty() {
            let now = self.calls.now;
            self.calls.changes.extend(look.changes.drain(..).map(|change| (now, change)));
        }
        if let Some(failure) = look.failure.take() {
            if let Some(job) = self.jobs.get_mut(&None) {
                let reason = format!("the files could not be looked at: {failure}");
                job.script.add(Fields::gap(&reason));
            }
            self.diary.failed(failure);
        }
        self.place = Look { changes: Vec::new(), ..look };
    }

    fn transcript_of(&self, hook: &Hook) -> PathBuf {
        let named = Path::new(hook.transcript.as_deref().unwrap_or_default());
        let beside = || self.diary.agent.sub_agent_path(named, &self.id, hook.sub_agent.as_ref()?);
        let own = hook.sub_agent_transcript.as_ref().map(PathBuf::from);
        own.or_else(beside).unwrap_or_else(|| named.to_owned())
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
        if self.tails.get(who).is_none_or(|tail| tail.path != transcript) {
            let history_bytes = if who.is_some() { 0 } else { self.place.transcript_bytes };
            let mut tail = Tail::new(self.diary.agent, transcript, history_bytes);
            if self.is_late {
                tail.skip_recorded(&self.diary.store)
                    .unwrap_or_else(|error| self.diary.failed(error));
            }
            self.tails.insert(who.clone(), tail);
        }
        let (now, Look { folder, work_tree, commit, .. }) = (self.diary.store.now(), &self.place);
        let unique = format!("{} {who:?} {now} {} {}", self.id, self.calls.now, std::process::id());
        let id = JobId::derived(Digest::of(unique));
        let parent = self.parent.as_ref().filter(|_| who.is_some());
        let start = script::start(self.diary.agent, "hook", Some(&self.id), parent)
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
                job.script.add(Fields::gap("the run began before this recording"));
            }
            self.sink.send(job.script.take(), false);
        }
        self.jobs.insert(who.clone(), job);
    }

    /// Reads on in the open jobs' transcripts, but in the session's own only up to byte `limit`.
    fn read_transcripts(&mut self, limit: u64) {
        // One that cannot be read is admitted when its job ends.
        for (who, tail) in self.tails.iter_mut().filter(|(who, _)| self.jobs.contains_key(who)) {
            let _ = tail.read_to(if who.is_none() { limit } else { u64::MAX });
        }
    }

    fn write_settled(&mut self) {
        for who in Vec::from_iter(self.jobs.keys().cloned()) {
            self.with_job(&who, |session, job, tail| {
                session.write_steps(job, tail, false);
                session.sink.send(job.script.take(), false);
            });
        }
        self.sink.keep_up();
    }

    fn with_job(
        &mut self,
        who: &Option<String>,
        work: impl FnOnce(&mut Self, &mut Job, &mut Tail),
    ) {
        let Some(mut job) = self.jobs.remove(who) else { return };
        let Some(mut tail) = self.tails.remove(who) else { return };
        work(self, &mut job, &mut tail);
        self.tails.insert(who.clone(), tail);
        self.jobs.insert(who.clone(), job);
    }

    /// Gives how the steps end, if they show that.
    fn write_steps(&mut self, job: &mut Job, tail: &mut Tail, is_last: bool) -> Option<Ending> {
        let (path, hooks) = (tail.path.clone(), self.diary.agent.hooks);
        let has_sub_agent_hooks = hooks.iter().any(|(_, moment)| *moment == Moment::SubAgentStart);
        let mut source = tail.source();
        let steps = job.pending(&mut source, is_last);
        let steps = if is_last { steps } else { &steps[..job.settled(&source)] };
        for step in steps {
            // Gemini CLI has no hooks for a sub-agent, whose call has ended by now.
            if let What::SubAgent(id) = &step.what
                && !self.tails.contains_key(&Some(id.clone()))
                && !has_sub_agent_hooks
                && let Some(path) = self.diary.agent.sub_agent_path(&path, &self.id, id)
            {
                let who = Some(id.clone());
                self.open(&who, path, None, None);
                self.finish(&who, Ending::CutOff("the sub-agent gave no answer"), None);
            }
            job.write_step(step, source.transcript, &mut self.calls);
        }
        *source.next = source.next.map(|next| next + steps.len());
        Ending::of(steps)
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
        // A call that was refused to another agent never ran, so it cannot have changed any file.
        self.tails.values().for_each(|tail| self.calls.end_refused(&tail.transcript));
        self.with_job(who, |session, job, tail| {
            if matches!(ending, Ending::Answered | Ending::Failed(_)) {
                tail.wait_until(|tail| job.has_ending(&tail.source(), answer));
            }
            let shown = session.write_steps(job, tail, true);
            job.write_rest(&tail.transcript, &mut session.calls);
            if shown.is_none() && ending == Ending::Answered {
                session.admit_unread_answer(job, tail, answer);
            }
            let is_running = |call: &Call| call.sub_agent == *who && call.ended.is_none();
            let has_running_call = session.calls.calls.iter().any(is_running);
            // The transcript may know better than the hook how the run ended.
            let ending = match (ending, shown) {
                (
                    Ending::Answered | Ending::CutOff(_),
                    Some(shown @ (Ending::Failed(_) | Ending::Cancelled)),
                ) => shown,
                // A sub-agent's last reply is its answer only once all its calls have ended.
                (Ending::CutOff(_), Some(shown)) if who.is_some() && !has_running_call => shown,
                (ending, _) => ending,
            };
            job.script.add(ending.fields());
            session.sink.send(job.script.take(), true);
        });
        self.jobs.remove(who);
    }

    /// Records the answer as the hook gave it, and a gap for the turns that the transcript lacks.
    fn admit_unread_answer(&self, job: &mut Job, tail: &Tail, answer: Option<&str>) {
        const GAP: &str =
            "the transcript could not be read to the answer, so turns and their tokens are missing";
        let turn = answer.map(|text| What::Turn(Turn { text: text.into(), ..Turn::default() }));
        for what in turn.into_iter().chain([What::Gap(GAP.into())]) {
            job.script.add_step(&Step::of_hook(what), &tail.transcript);
        }
        self.diary.failed(format!("{} could not be read to its answer", tail.path.display()));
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
