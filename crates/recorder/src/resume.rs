//! Taking up a job whose server was stopped or killed, so that its sender can go on.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use evidence_bundle_format::schema::build;
use evidence_bundle_format::{Body, Event, Timestamp};
use evidence_canonical_json::Text;
use evidence_redact::Clues;
use evidence_store::{JobState, StoredJob};

use crate::cost::Spend;
use crate::draft::{ArgsDigest, Profile};
use crate::job::Running;
use crate::linked::Logs;
use crate::log::LogWriter;
use crate::memory::Memory;
use crate::read_log::{ReadLog, read_log};
use crate::redacted::Label;
use crate::state::State;
use crate::tally::Tally;
use crate::{Job, JobHandle, Recorder, Unsealable};

/// Linked jobs do not repeat the fields of `job.start` whose names start with one of these.
const OWN_FIELDS: [&str; 7] =
    ["prompt", "digestMasked", "parentJobId", "startedAt", "owner", "stepDigest", "lostBefore"];

/// The state of the earlier recorder, as far as the run's events show it.
#[derive(Default)]
struct Recalled {
    start: Option<(build::JobStart, Profile, Option<Timestamp>)>,
    tally: Tally,
    digests_of_calls: HashMap<String, ArgsDigest>,
}

impl Recalled {
    fn observe(&mut self, event: &Event<'_>) {
        self.tally.gaps.observe(event);
        match (event.body(), &self.start) {
            (Body::JobStart(start), None) => {
                let repeats = |name: &str| {
                    name != "at" && !OWN_FIELDS.iter().any(|own| name.starts_with(own))
                };
                let label = |text: Option<Text>| Label::own(&text.unwrap_or_default());
                let profile = Profile {
                    watcher: None,
                    workspace: Default::default(),
                    agent: label(start.agent()),
                    session_key: label(start.session_key()),
                    default_model: Spend::recalled(start.provider(), start.model()),
                };
                self.start = Some((
                    build::JobStart::default().with_stored(event.data, repeats),
                    profile,
                    event.time(),
                ));
            }
            (body, Some((_, profile, _))) => self.tally.recall(body, &profile.default_model),
            _ => {}
        }
        if let Body::ToolCall(call) = event.body() {
            let args = ArgsDigest {
                digest: call.args().digest(),
                is_masked: call.args().is_digest_masked(),
            };
            self.digests_of_calls.extend(call.tool_call_id().map(|id| (id.to_string(), args)));
        }
    }
}

impl Recorder {
    /// Gives `None` if the job has ended, or another process has it. The secrets that the job had
    /// come to know are forgotten, since they were never on the disk.
    pub(crate) fn resume(&self, first: &StoredJob) -> Result<Option<Job>, Unsealable> {
        if first.state()? != JobState::Dead || first.has_end_entry()? {
            return Ok(None);
        }
        let mut recalled = Recalled::default();
        let Some(log) = self.reopen(first, true, &mut recalled)? else {
            // Its server may have died while it was being ended.
            self.shared.seal(first.with_linked_jobs(), false);
            return Ok(None);
        };
        let Some((identity, ..)) = &recalled.start else { return Ok(None) };
        let mut logs = Logs::new(log, identity.clone());
        for linked in first.with_linked_jobs().into_iter().skip(1) {
            let open = self.reopen(&linked, false, &mut recalled)?;
            if open.is_none() {
                self.shared.seal(vec![linked.clone()], false);
            }
            logs.add(linked.id().clone(), open, linked.manifest()?.map(|it| it.events.root));
        }

        let Recalled { start, mut tally, digests_of_calls } = recalled;
        let Some((_, profile, started_at)) = start else { return Ok(None) };
        if logs.is_full(&self.shared) {
            // The count of dropped events was only in the earlier recorder's memory, so it is not
            // known.
            tally.gaps.admit(None);
        }
        let (shared, started_at) =
            (Arc::clone(&self.shared), started_at.unwrap_or_else(|| self.store().now()));
        let memory = Memory::new(self.settings().max_event_bytes, &Clues::default());
        let state = State::new(Arc::clone(&shared), logs, memory).resumed(tally, digests_of_calls);
        let state = Mutex::new(Some(state));
        Ok(Some(Job(JobHandle::new(Running {
            shared,
            stored: first.clone(),
            started_at,
            profile,
            state,
        }))))
    }

    /// Reads one log of the run, and opens it if more is to be written to it.
    fn reopen(
        &self,
        job: &StoredJob,
        is_first: bool,
        recalled: &mut Recalled,
    ) -> Result<Option<LogWriter>, Unsealable> {
        let file = if job.is_finished() { None } else { job.take_over()? };
        let ReadLog { progress, has_ended, lacks_newline, torn } =
            read_log(job, |event| recalled.observe(event))?;
        let goes_on = !has_ended && (is_first || progress.facts.continued_in.is_none());
        let Some(mut file) = file.filter(|_| goes_on) else { return Ok(None) };
        // A torn line was never acknowledged, so its sender sends it again.
        file.set_aside(&torn)?;
        if lacks_newline {
            file.append(b"\n")?;
        }
        Ok(Some(LogWriter::new(file, progress)))
    }
}

impl Job {
    /// Lets go of the job without ending it.
    pub(crate) fn suspend(self) {
        if let Some(mut state) = self.state().take() {
            // The next event admits any loss, and there may be none before the job is taken up again.
            if state.has_unadmitted_losses() {
                let gap = self.drafter().missed(None, "the recorder could not write some steps");
                self.running.shared.report(state.admit(gap));
            }
            let _ = state.write_waiting_gaps();
        }
    }
}
