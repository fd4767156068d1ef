//! Choosing a pack's jobs, and its stretch of the audit log.

use std::ops::ControlFlow::Break;

use evidence_bundle_format::Timestamp;
use evidence_bundle_format::audit::{
    AuditChain, AuditedJob, AuditedJobs, Belonging, Found, PackScope, Standing, StoreEntry,
};
use evidence_ledger::Ledger;
use evidence_store::{AuditSpan, Store, StoreError, StoredJob};
use evidence_verify::{JobFacts, Source};

use super::PackRequest;
use crate::ExportError;
use crate::verified::verifier;

pub(super) struct Plan {
    pub(super) scope: PackScope,
    /// The `seq` that the pack's log starts with.
    pub(super) first_entry: u64,
    pub(super) jobs: Vec<StoredJob>,
}

impl Plan {
    pub(super) fn of(
        store: &Store,
        request: &PackRequest,
        warnings: &mut Vec<String>,
    ) -> Result<Self, ExportError> {
        let (audit, mut since) = (store.audit(), request.since);
        let now = audit.settled_time()?;
        let until = request.until.map_or(now, |until| until.min(now));
        let oldest = audit.lines_from(0, |line| Break(place_of(line)))?.flatten();
        if let Some((2.., time)) = oldest.filter(|(_, time)| *time >= since) {
            since = time.plus_millis(1);
            warnings.push(format!(
                "the audit log's older entries are gone, so the period starts at {since}"
            ));
        }
        if since > until {
            return Err(ExportError::EmptyPeriod(since));
        }
        let (after, through) = audit.span_of(since..=until)?;
        let agent = request.agent.clone();
        let mut scope =
            PackScope { since, until, agent, after, through, bundles: 0, unfinished: Vec::new() };

        let mut first_entry = after;
        for held in &request.checkpoints {
            let seq = Ledger::new(store.clone()).last_entry_of(held)?;
            first_entry = first_entry.min(seen_through(store, seq)?);
        }
        let first_entry = first_entry.max(oldest.map_or(1, |(seq, _)| seq));
        let mut audited = AuditedJobs::new();
        audit.read_jobs(first_entry, &mut audited, |_| true)?;
        let mut jobs = store.jobs()?;
        let unfinished = jobs.iter().filter(|job| is_unfinished_and_untraced(job, &scope));
        scope.unfinished = unfinished.map(|job| job.id().clone()).collect();
        jobs.retain(|job| belongs(job, audited.get(job.id()), &scope));
        if let Some(agent) = scope.agent.as_ref().filter(|_| jobs.is_empty()) {
            warnings.push(format!("the store has no job of the agent `{agent}` in this period"));
        }
        Ok(Self { scope, first_entry, jobs })
    }
}

fn place_of(line: &[u8]) -> Option<(u64, Timestamp)> {
    let mut chain = AuditChain::default();
    let entry = chain.follow(line).ok()?;
    Some((entry.seq, entry.ts.parse().ok()?))
}

/// The last entry that is accounted for to whoever holds the checkpoint that ends with `seq`.
fn seen_through(store: &Store, seq: u64) -> Result<u64, StoreError> {
    Ok(match store.audit().line(seq)?.as_deref().and_then(StoreEntry::of_line) {
        Some(StoreEntry::Pack(earlier)) => earlier.through,
        _ => seq,
    })
}

fn belongs(job: &StoredJob, noted: Option<&AuditedJob>, scope: &PackScope) -> bool {
    let manifest = || job.manifest().ok().flatten();
    let has_agent = |agent: Option<&str>| scope.of_agent(agent) == Belonging::Inside;
    match noted {
        Some(noted) if noted.judge(Found::Nothing) == Standing::Erased => false,
        Some(noted) if noted.started.or(noted.ended).is_some() => match scope.of_job(noted) {
            Belonging::Inside => true,
            Belonging::Unproved => manifest().is_some_and(|it| has_agent(it.agent.as_deref())),
            Belonging::Outside => false,
        },
        _ if job.audit_span() != AuditSpan::default() || job.is_open() => false,
        // A program that notes nothing in the audit log recorded it.
        _ => manifest().is_some_and(|manifest| {
            let in_period = manifest.ended_at.parse().is_ok_and(|time| scope.has_time(time));
            in_period && has_agent(manifest.agent.as_deref())
        }),
    }
}

fn is_unfinished_and_untraced(job: &StoredJob, scope: &PackScope) -> bool {
    !job.is_finished() && !job.is_open() && job.audit_span() == AuditSpan::default() && {
        let verdict = verifier().verify(Source::StoredJob(&job.folder()));
        let JobFacts { started_at, agent, .. } = verdict.facts();
        let started_at = started_at.as_ref().and_then(|time| time.parse().ok());
        started_at.is_some_and(|time| scope.has_time(time))
            && scope.of_agent(agent.as_deref()) != Belonging::Outside
    }
}
