//! One job of a live session: its transcript's steps, with what only the hooks have seen.

use evidence_agents::{Ending, Fields, Outcome, Step, Transcript, What};
use evidence_bundle_format::JobId;

use super::calls::Calls;
use super::tail::Source;
use crate::script::Script;

pub(super) struct Job {
    pub(super) script: Script,
    pub(super) sub_agent: Option<String>,
    /// The prompt's id and text, as its hook was given them.
    pub(super) prompt_id: Option<String>,
    pub(super) prompt: Option<String>,
    /// Its `job.start`, until that is written.
    start: Option<Fields>,
    /// Whether its own prompt has been passed in the transcript.
    has_passed_prompt: bool,
    /// The index of the first of the session's changes that it has not looked at yet.
    next_change: usize,
    /// The tools of its transcript's calls that no hook was seen for.
    calls_without_hooks: Vec<String>,
}

impl Job {
    pub(super) fn new(id: JobId, start: Fields, sub_agent: Option<String>, calls: &Calls) -> Self {
        Self {
            script: Script::new(id),
            next_change: if sub_agent.is_some() { 0 } else { calls.changes.len() },
            sub_agent,
            prompt_id: None,
            prompt: None,
            start: Some(start),
            has_passed_prompt: false,
            calls_without_hooks: Vec::new(),
        }
    }

    pub(super) fn write_start(&mut self) {
        if let Some(start) = self.start.take() {
            self.script.add(start.text("prompt", self.prompt.as_deref()));
        }
    }

    fn is_own_prompt(&self, step: &Step) -> bool {
        let What::Prompt { id, text } = &step.what else { return false };
        match (id.as_ref().zip(self.prompt_id.as_ref()), &self.prompt) {
            (Some((id, own)), _) if self.sub_agent.is_none() || self.prompt.is_some() => id == own,
            (_, own) => own.as_ref().is_none_or(|own| text.trim() == own.trim()),
        }
    }

    /// The index of its next step, and its steps from there up to another job's prompt.
    fn steps<'a>(&self, source: &Source<'a>) -> (Option<usize>, &'a [Step]) {
        let all = source.transcript.steps();

        let from = source.next.unwrap_or(0);
        // A run that goes on after an answer, or after another recorder, is past its prompt.
        let goes_on = self.prompt.is_none()
            && source.next.is_some()
            && all.get(from).is_some_and(Step::is_work);
        let has_passed_prompt = self.has_passed_prompt || goes_on;
        // An earlier prompt can have the same text, so one without an id must be new or the last.
        let may_be = |place: usize| {
            self.prompt_id.is_some()
                || place >= source.history
                || !all[place..].iter().any(Step::is_work)
                || self.sub_agent.is_some()
        };
        let own = (from..all.len())
            .rev()
            .find(|place| !has_passed_prompt && self.is_own_prompt(&all[*place]) && may_be(*place));
        let Some(next) = source.next.or(own) else { return (None, &[]) };
        let after = own.map_or(next, |own| own + 1);
        let is_bounded = own.is_some() || has_passed_prompt;
        let end = all[after..]
            .iter()
            .position(|step| is_bounded && step.is_prompt())
            .map_or(all.len(), |count| after + count);
        (Some(next), &all[next..end])
    }

    /// Whether the transcript, which lags behind the hooks, has reached the run's end.
    pub(super) fn has_ending(&self, source: &Source<'_>, answer: Option<&str>) -> bool {
        let (_, steps) = self.steps(source);
        let said = steps
            .iter()
            .rev()
            .find_map(|step| if let What::Turn(turn) = &step.what { Some(turn) } else { None });
        let is_answer = |answer: &str| {
            said.is_some_and(|turn| {
                turn.usage.is_some() && turn.text.trim().ends_with(answer.trim())
            })
        };
        steps.last().is_some_and(Step::is_end)
            || (Ending::of(steps).is_some() && answer.is_none_or(is_answer))
    }

    /// How many of its steps are final: those before the last turn and any running call.
    pub(super) fn settled(&self, source: &Source<'_>) -> usize {
        let (_, steps) = self.steps(source);
        let last_turn = steps.iter().rposition(Step::is_turn).unwrap_or(0);
        let is_open = |step: &Step| match &step.what {
            What::Result { result, .. } => result.outcome == Outcome::Unknown,
            _ => false,
        };
        steps[..last_turn].iter().position(is_open).unwrap_or(last_turn)
    }

    /// Its steps that have not been written. With `is_last`, a transcript in which its prompt cannot
    /// be found gives it all that has come since the hook.
    pub(super) fn pending<'a>(&mut self, source: &mut Source<'a>, is_last: bool) -> &'a [Step] {
        if is_last && self.steps(source).0.is_none() {
            *source.next = Some(source.history);
        }
        let (next, steps) = self.steps(source);
        *source.next = next;
        if let Some(What::Prompt { text, .. }) =
            steps.iter().find(|step| self.is_own_prompt(step)).map(|step| &step.what)
        {
            self.prompt.get_or_insert_with(|| text.clone());
        }
        steps
    }

    pub(super) fn write_step(&mut self, step: &Step, transcript: &Transcript, calls: &mut Calls) {
        self.write_start();
        self.has_passed_prompt |= self.is_own_prompt(step);
        let job = self.script.job.clone();
        if let What::Call { id, name, args } = &step.what {
            match calls.record(&job, id, name, args) {
                Some(began) => self.write_changes(began, transcript, calls),
                None => self.calls_without_hooks.push(name.clone()),
            }
        }
        self.script.add_step(step, transcript);
        if let What::Result { id, result } = &step.what
            && let Some(ended) = calls.answer(&job, id, &result.outcome)
        {
            self.write_changes(ended, transcript, calls);
        }
    }

    /// Writes the changes up to this time. A sub-agent's job gets only those of its own calls.
    fn write_changes(&mut self, until: u64, transcript: &Transcript, calls: &Calls) {
        for (time, change) in
            calls.changes.iter().skip(self.next_change).take_while(|(time, _)| *time <= until)
        {
            let author = calls.author(transcript.agent, &self.script.job, *time);
            if author.is_some() || self.sub_agent.is_none() {
                self.script.add(change.clone().text("toolCallId", author));
            }
            self.next_change += 1;
        }
    }

    /// Writes what only the hooks have seen: the calls that the transcript lacks, and the last changes.
    pub(super) fn write_rest(&mut self, transcript: &Transcript, calls: &mut Calls) {
        self.write_start();
        for place in 0..calls.calls.len() {
            let call = &calls.calls[place];
            if call.recorded.is_some() || call.sub_agent != self.sub_agent {
                continue;
            }
            // Without an id, a call whose arguments were rewritten is known by its tool alone.
            let is_same = |tool: &String| call.id.is_none() && *tool == call.tool;
            if let Some(same) = self.calls_without_hooks.iter().position(is_same) {
                self.calls_without_hooks.remove(same);
                continue;
            }
            let id = call.id.clone().unwrap_or_else(|| format!("hook-{}", call.began));
            let result = call.result.clone().map(|result| What::Result { id: id.clone(), result });
            let call = What::Call { id, name: call.tool.clone(), args: call.args.clone() };
            for what in [call].into_iter().chain(result) {
                self.write_step(&Step::of_hook(what), transcript, calls);
            }
        }
        self.write_changes(u64::MAX, transcript, calls);
    }
}
