use evidence_verify::{Event, JobId, KeyId, Source, Verdict, Verifier};

use crate::{Keep, Replay, ShownChange, Summary, words};

/// Verifies and summarises in one pass, and hands `visit` each event too. Unlike an [`Inspection`],
/// it keeps no events. The summary is `None` if no event was read, and only a claim unless the
/// verdict is sound.
pub fn summarise(
    verifier: &Verifier,
    source: Source<'_>,
    mut visit: impl FnMut(&Event<'_>),
) -> (Verdict, Option<Summary>) {
    let mut summary = None::<Summary>;
    let verdict = verifier.verify_with(source, |event| {
        summary.get_or_insert_default().observe(event);
        visit(event);
    });
    let summary = summary.map(|summary| concluded(summary, &verdict));
    (verdict, summary)
}

/// Adds the one thing that events cannot tell: whether the job has a manifest.
fn concluded(summary: Summary, verdict: &Verdict) -> Summary {
    summary.signed(verdict.manifest().is_some())
}

/// A job as every surface loads it: a verdict, and the very events that the verdict is about.
///
/// Both come from one reading, so a file that changes meanwhile cannot put other events on show.
#[derive(Debug, Clone)]
pub struct Inspection {
    verdict: Verdict,
    replay: Replay,
    children: Vec<JobId>,
    diffs: Vec<ShownChange>,
}

impl Inspection {
    /// What a surface says above the contents of a job that is not [sound](Self::is_sound).
    pub const WARNING: &str =
        "What follows is only what the bundle claims. It failed verification: do not rely on it.";

    /// Reads and verifies a bundle or a running job. Whatever goes wrong is in the verdict.
    pub fn of(verifier: &Verifier, source: Source<'_>) -> Self {
        Self::keeping(Keep::Lines, verifier, source, |_| {})
    }

    /// The same, for a caller that needs less of each step, or wants to `visit` each event.
    pub fn keeping(
        keep: Keep,
        verifier: &Verifier,
        source: Source<'_>,
        mut visit: impl FnMut(&Event<'_>),
    ) -> Self {
        let mut replay = Replay::keeping(keep);
        let verdict = verifier.verify_with(source, |event| {
            replay.observe(event);
            visit(event);
        });
        Self { verdict, replay, children: Vec::new(), diffs: Vec::new() }
    }

    /// Adds the jobs that name this one as their parent, which only a store can tell.
    #[must_use]
    pub fn with_children(self, children: Vec<JobId>) -> Self {
        Self { children, ..self }
    }

    /// The jobs that [`with_children`](Self::with_children) added.
    pub fn children(&self) -> &[JobId] {
        &self.children
    }

    /// Adds the job's changes as diffs, in the order of their steps. `evidence-diff` calls this.
    #[must_use]
    pub fn with_diffs(self, diffs: Vec<ShownChange>) -> Self {
        Self { diffs, ..self }
    }

    /// The diffs that [`with_diffs`](Self::with_diffs) added.
    pub fn diffs(&self) -> &[ShownChange] {
        &self.diffs
    }

    /// The diffs of the changes that were seen at one step.
    pub fn diffs_at(&self, step: usize) -> &[ShownChange] {
        let rest = &self.diffs[self.diffs.partition_point(|change| change.step < step)..];
        &rest[..rest.partition_point(|change| change.step == step)]
    }

    /// The [facts](crate::Account::facts) of the job's account, and its children.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let mut facts = self.replay.account().facts();
        facts.extend(words::present([("Children", words::some_of(self.children.iter()))]));
        facts
    }

    /// Adds what a store knows of a job that has no manifest: whether its recorder `is_gone`, and
    /// any `alarm` that makes it a FAIL.
    #[must_use]
    pub fn in_store(mut self, is_gone: bool, alarm: Option<&str>) -> Self {
        alarm.iter().for_each(|alarm| self.verdict.raise_alarm(alarm));
        if is_gone {
            self.replay.abandon();
        }
        self
    }

    /// The verdict.
    pub fn verdict(&self) -> &Verdict {
        &self.verdict
    }

    /// The events. Unless the job is [sound](Self::is_sound), they are only claims.
    pub fn replay(&self) -> &Replay {
        &self.replay
    }

    /// Whether nothing is wrong: a PASS, or a running job whose chain holds.
    pub fn is_sound(&self) -> bool {
        self.verdict.is_sound()
    }

    /// The job's summary.
    pub fn summary(&self) -> Summary {
        concluded(self.replay.account().summary.clone(), &self.verdict)
    }

    /// The job, its figures and its signers in printable words, each with a label.
    pub fn overview(&self) -> Vec<(&'static str, String)> {
        let account = self.replay.account();
        let mut rows = words::present([("Job", account.summary.job_id.as_deref().map(Into::into))]);
        rows.extend(self.facts().into_iter().chain(account.figures()));
        rows.extend(words::present([("Cost", Some(account.summary.cost_in_words()))]));
        rows.extend(self.signers().into_iter().map(|(label, key)| (label, key.to_string())));
        rows
    }

    /// The keys whose signatures held, each with a label. A broken record has none.
    pub fn signers(&self) -> Vec<(&'static str, KeyId)> {
        let Some(manifest) = self.verdict.intact_manifest() else { return Vec::new() };
        let key = manifest.signer.key_id;
        match &manifest.recorded {
            Some(recorded) if recorded.signer.key_id != key => {
                vec![("Log signed by key", recorded.signer.key_id), ("Export signed by key", key)]
            }
            _ => vec![("Signed by key", key)],
        }
    }
}
