//! The two ways in which a host ends a job: by finishing it, or by dropping it.

use evidence_bundle_format::Manifest;

use crate::draft::EndDraft;
use crate::job::State;
use crate::log::happened;
use crate::{Error, Job, JobEnd};

impl Job {
    /// Ends the job and signs it. It reads the outputs and waits for the disk.
    ///
    /// Gives `None` if recording is switched off. After an error the log can be sealed later.
    pub fn finish(self, end: JobEnd<'_>) -> Result<Option<Manifest>, Error> {
        self.complete(self.drafter().end(end))
    }

    pub(crate) fn complete(&self, end: EndDraft) -> Result<Option<Manifest>, Error> {
        let running = &self.0.0;
        if !self.drafter().settings.enabled {
            return Ok(None);
        }
        let data = self.with_outputs(end.data, &end.outputs)?;
        self.end(|State { log, tally, memory, .. }| {
            let now = log.now();
            let duration = now.millis() - running.started_at.millis();
            let data = data
                .steps(tally.turns)
                .tool_calls(tally.tool_calls)
                .ended_at(now)
                .duration_ms(duration.max(0) as f64)
                .cost(running.shared.catalogue.cost(&tally.spends));
            let mut data = tally.admit_gaps(data).into();
            memory.revise(&mut data);
            log.append_with(data, happened(end.at)).map(drop)
        })
    }

    pub(crate) fn interrupt(&self, error: &'static str) -> Result<Option<Manifest>, Error> {
        self.end(|State { log, tally, .. }| {
            log.interrupt(error, tally.admit_gaps(Default::default()))
        })
    }

    fn end(
        &self,
        write_end: impl FnOnce(&mut State) -> Result<(), Error>,
    ) -> Result<Option<Manifest>, Error> {
        let Some(mut state) = self.state().take() else { return Ok(None) };
        // The end counts the gaps that are still unwritten.
        let _ = state.write_waiting_gaps(&self.drafter().settings);
        write_end(&mut state)?;
        state.log.sign(&self.0.0.shared).map(Some)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.0
            .0
            .shared
            .report(self.interrupt("interrupted: the job was dropped before it finished"));
    }
}
