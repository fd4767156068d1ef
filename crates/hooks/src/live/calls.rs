//! The calls and changes that hooks have seen, and which call made which change.
//!
//! Time is counted in hooks here, since the agent's clock and ours need not agree.

use evidence_agents::{Agent, Fields, Hook, Outcome, Step, ToolResult, Transcript, What};
use evidence_bundle_format::JobId;
use evidence_canonical_json::Document;

pub(super) struct Call {
    pub(super) id: Option<String>,
    pub(super) tool: String,
    pub(super) args: String,
    pub(super) result: Option<ToolResult>,
    pub(super) sub_agent: Option<String>,
    pub(super) began: u64,
    pub(super) ended: Option<u64>,
    only_reads: bool,
    /// The job that has recorded it, and its id there.
    pub(super) recorded: Option<(JobId, String)>,
}

#[derive(Default)]
pub(super) struct Calls {
    pub(super) now: u64,
    pub(super) calls: Vec<Call>,
    /// The `file.change` steps, each with the time at which it was found.
    pub(super) changes: Vec<(u64, Fields)>,
}

fn canonical(json: &str) -> Option<String> {
    Some(Document::parse(json).ok()?.root().canonical())
}

impl Call {
    /// Gemini CLI gives its hooks no ids, so its calls are matched by tool and arguments.
    fn is(&self, id: Option<&str>, tool: &str, args: &str) -> bool {
        match self.id.as_deref().zip(id) {
            Some((own, id)) => own == id,
            None => self.tool == tool && canonical(&self.args) == canonical(args),
        }
    }
}

impl Calls {
    pub(super) fn begin(&mut self, hook: Hook, only_reads: bool) {
        let Hook { call_id: id, tool, args, sub_agent, .. } = hook;
        self.calls.push(Call {
            id,
            tool,
            args,
            result: None,
            sub_agent,
            began: self.now,
            ended: None,
            only_reads,
            recorded: None,
        });
    }

    pub(super) fn end(&mut self, hook: Hook, only_reads: bool) {
        let is_it = |call: &Call| {
            call.result.is_none() && call.is(hook.call_id.as_deref(), &hook.tool, &hook.args)
        };
        let (place, result) =
            (self.calls.iter().rposition(is_it).unwrap_or(self.calls.len()), hook.result.clone());
        if place == self.calls.len() {
            self.begin(hook, only_reads);
        }
        (self.calls[place].result, self.calls[place].ended) = (result, Some(self.now));
    }

    /// Ends all calls of one agent. No hook tells of the end of a call that was refused.
    pub(super) fn end_all(&mut self, sub_agent: Option<&str>) {
        for call in self.calls.iter_mut().filter(|call| call.sub_agent.as_deref() == sub_agent) {
            call.ended.get_or_insert(self.now);
        }
    }

    /// Ends the calls that this transcript says were refused, since no hook follows those.
    pub(super) fn end_refused(&mut self, transcript: &Transcript) {
        for call in self.calls.iter_mut().filter(|call| call.ended.is_none()) {
            let refuses = |step: &Step| match &step.what {
                What::Decision { id, is_allowed: false, .. } => call.id.as_ref() == Some(id),
                _ => false,
            };
            if transcript.steps().iter().rev().any(refuses) {
                call.ended = Some(call.began);
            }
        }
    }

    /// Notes that a job records a transcript's call, and gives the time of its first hook.
    pub(super) fn record(&mut self, job: &JobId, id: &str, tool: &str, args: &str) -> Option<u64> {
        let is_it = |call: &&mut Call| call.recorded.is_none() && call.is(Some(id), tool, args);
        let call = self.calls.iter_mut().find(is_it)?;
        call.recorded = Some((job.clone(), id.to_owned()));
        Some(call.began)
    }

    /// Notes that a job records a call's result, and gives the time of its last hook.
    pub(super) fn answer(&mut self, job: &JobId, id: &str, outcome: &Outcome) -> Option<u64> {
        let is_it = |(own_job, own_id): &(JobId, String)| own_job == job && own_id == id;
        let call =
            self.calls.iter_mut().rev().find(|call| call.recorded.as_ref().is_some_and(is_it))?;
        // A call that failed without a hook after it was refused, and never ran.
        if call.result.is_none() && matches!(outcome, Outcome::Failed(_)) {
            call.ended = Some(call.began);
        }
        call.ended
    }

    /// The id of this job's call that alone can have made the changes found at this time.
    pub(super) fn author(&self, agent: &Agent, job: &JobId, time: u64) -> Option<&str> {
        let was_running = |call: &&Call| {
            !call.only_reads && call.began < time && call.ended.is_none_or(|ended| ended >= time)
        };
        let is_own = |call: &&Call| call.recorded.as_ref().is_some_and(|(own, _)| own == job);
        let (delegating, working): (Vec<_>, Vec<_>) =
            self.calls.iter().filter(was_running).partition(|call| agent.delegates(&call.tool));
        let only = match (&working[..], &delegating[..]) {
            ([call], _) if is_own(call) => call,
            // A sub-agent's changes count for the call that started it.
            (others, [call])
                if is_own(call)
                    && !others.iter().any(is_own)
                    && others.iter().all(|other| other.began > call.began) =>
            {
                call
            }
            _ => return None,
        };
        Some(&only.recorded.as_ref()?.1)
    }
}
