//! The two ways in which a host ends a job: by finishing it, or by dropping it.

use evidence_bundle_format::schema::{IfSome, build};
use evidence_bundle_format::{JobId, Manifest};

use crate::draft::EndDraft;
use crate::redacted::Label;
use crate::state::State;
use crate::{Error, Job, JobEnd};

/// A job that has been signed.
pub(crate) struct Ended {
    pub(crate) manifest: Box<Manifest>,
    pub(crate) linked: Vec<JobId>,
    /// The events for which not even those had room.
    pub(crate) dropped: u64,
}

impl Job {
    /// Ends the job and signs it, with any linked jobs. It reads the outputs and waits for the disk.
    ///
    /// Gives `None` if recording is switched off. After an error the log can be sealed later.
    pub fn finish(self, end: JobEnd<'_>) -> Result<Option<Manifest>, Error> {
        Ok(self.complete(self.drafter().end(end))?.map(|ended| *ended.manifest))
    }

    pub(crate) fn complete(&self, end: EndDraft) -> Result<Option<Ended>, Error> {
        if !self.drafter().settings.enabled {
            return Ok(None);
        }
        self.record_watched(end.sent.at);
        let data = self.with_outputs(end.data, &end.outputs)?;
        self.end(data, Some(&end.status), |State { logs, tally, memory, shared, .. }, data| {
            let now = logs.first.now();
            let duration = now.millis() - self.running.started_at.millis();
            let mut data = data
                .steps(tally.turns)
                .tool_calls(tally.tool_calls)
                .ended_at(now)
                .duration_ms(duration.max(0) as f64)
                .cost(shared.catalogue.cost(&tally.spends, tally.gaps))
                .into();
            memory.revise(&mut data);
            logs.first.append_with(data, end.sent.fields()).map(drop)
        })
    }

    pub(crate) fn interrupt(&self, error: &'static str) -> Result<Option<Ended>, Error> {
        self.record_watched(None);
        self.end(Default::default(), None, |state, data| state.logs.first.interrupt(error, data))
    }

    fn record_watched(&self, until: Option<crate::Timestamp>) {
        // A job that has ended is interrupted once more when it is dropped.
        let watcher = self.running.profile.watcher.as_ref().filter(|_| self.state().is_some());
        watcher.iter().for_each(|watcher| watcher.record_changes(self, until));
    }

    fn end(
        &self,
        data: build::JobEnd,
        status: Option<&Label>,
        write_end: impl FnOnce(&mut State, build::JobEnd) -> Result<(), Error>,
    ) -> Result<Option<Ended>, Error> {
        let shared = &self.running.shared;
        let unanswered = self.state().as_mut().map(|state| state.watches.job_ended());
        shared.report(self.look_again(unanswered.unwrap_or_default()));

        let Some(mut state) = self.state().take() else { return Ok(None) };
        shared.report(self.flag_late_secrets(&state));
        // The end counts the gaps that are still unwritten.
        let _ = state.write_waiting_gaps();
        let (linked, list) = state.logs.end_linked(shared, status);
        let data = state.tally.admit_gaps(data).linked(IfSome((!list.is_empty()).then_some(list)));
        write_end(&mut state, data)?;
        let dropped = state.tally.dropped();
        Ok(Some(Ended { manifest: state.logs.first.sign(shared)?.into(), linked, dropped }))
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let ended = self.interrupt("interrupted: the job was dropped before it finished");
        self.running.shared.report(ended);
    }
}
