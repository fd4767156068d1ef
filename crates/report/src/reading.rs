use evidence_policy::{Judge, Judgement, Policy};
use evidence_replay::{Account, Summary};
use evidence_verify::{Body, Digest, Event, Source, Text, Verdict, Verifier};
use serde::Serialize;

/// What was learnt of one job while it was verified. It serializes as the job's summary.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(transparent)]
pub struct Reading {
    /// `None` if no event was read.
    pub summary: Option<Summary>,
    /// Whether the job is among those that were asked for.
    #[serde(skip)]
    pub choice: Choice,
    #[serde(skip)]
    pub(crate) judgement: Option<Judgement>,
    /// The linked jobs that were read with it, each with the root that its end signs.
    #[serde(skip)]
    pub(crate) linked: Vec<(Text, Digest)>,
}

/// Whether a job passes a caller's filters.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Choice {
    /// It does, or there are none.
    #[default]
    Yes,
    /// Its log cannot tell.
    Maybe,
    /// It does not.
    No,
}

impl Reading {
    /// Verifies, summarises and judges a job in one pass, and hands `visit` each event too.
    pub fn of(
        verifier: &Verifier,
        source: Source<'_>,
        policy: Option<&Policy>,
        mut visit: impl FnMut(&Event<'_>),
    ) -> (Verdict, Self) {
        let (mut account, mut judge, mut linked) =
            (Account::default(), policy.map(Judge::new), Vec::new());
        let verdict = verifier.verify_with(source, |event| {
            match &mut judge {
                Some(judge) => {
                    account.observe(event);
                    judge.observe(event, &account);
                }
                None => account.summary.observe(event),
            }
            if let Body::JobEnd(end) = event.body() {
                linked.extend(end.linked().iter().filter_map(|job| job.job_id().zip(job.root())));
            }
            visit(event);
        });
        linked.retain(|(id, _)| verdict.linked_jobs().iter().any(|read| read.as_str() == &**id));
        let judgement = judge.map(|judge| judge.finish(&account));
        let summary = Some(account.summary).filter(|summary| summary.events > 0);
        let summary = summary.map(|summary| summary.signed(verdict.manifest().is_some()));
        (verdict, Self { summary, choice: Choice::Yes, judgement, linked })
    }
}
