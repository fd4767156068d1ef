//! The two ways in which a host ends a job: by finishing it, or by dropping it.

use evidence_bundle_format::{EventKind, Manifest, printable};

use crate::data::{Json, field};
use crate::job::State;
use crate::{Error, Job, JobEnd};

impl Job {
    /// Ends the job and signs it. It reads the outputs and waits for the disk.
    ///
    /// Gives `None` if recording is switched off. After an error the log can be sealed later.
    pub fn finish(self, end: JobEnd<'_>) -> Result<Option<Manifest>, Error> {
        let (drafter, running) = (self.drafter(), &self.0.0);
        if !drafter.settings.enabled {
            return Ok(None);
        }
        // The status is one line of the signed text, so it cannot hold a newline.
        let status = printable(drafter.label(end.status).as_str()).into_owned();
        let data = drafter
            .labels([
                (field!("status"), Some(&status)),
                (field!("summary"), end.summary),
                (field!("error"), end.error),
            ])
            .with("outputs", self.outputs(&end.outputs)?);
        self.end(|State { log, tally, .. }| {
            let now = log.now();
            let duration = now.millis() - running.started_at.millis();
            let data = data
                .with("steps", tally.turns)
                .with("toolCalls", tally.tool_calls)
                .with("endedAt", now)
                .with("durationMs", u64::try_from(duration).unwrap_or(0))
                .with("cost", Json::own(&running.shared.catalogue.cost(&tally.spends))?);
            log.append(EventKind::JobEnd, data.and(tally.gaps())).map(drop)
        })
    }

    pub(crate) fn interrupt(&self, error: &'static str) -> Result<Option<Manifest>, Error> {
        self.end(|State { log, tally, .. }| log.interrupt(error, tally.gaps()))
    }

    fn end(
        &self,
        write_end: impl FnOnce(&mut State) -> Result<(), Error>,
    ) -> Result<Option<Manifest>, Error> {
        let Some(mut state) = self.state().take() else { return Ok(None) };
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
