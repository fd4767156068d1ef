//! Checking a pack's bundles against its audit log, whose last entry names the pack's period.

use std::collections::{BTreeMap, BTreeSet};

use evidence_bundle_format::audit::{AuditedJob, Belonging, Found, PackScope, Standing};
use evidence_bundle_format::layout::JOB_END_PROOF;
use evidence_bundle_format::{JobId, Manifest};
use evidence_tlog::SignedCheckpoint;

use super::bundles::bundle_at;
use super::log::ArchivedLog;
use super::pack_log::PackLog;
use super::{Fault, FleetCheck, GatewayReport, Join, Objects, PackReport};

/// A pack whose log is shown to span its period.
pub(super) struct Pack<'a> {
    pub(super) scope: &'a PackScope,
    pub(super) checkpoint: &'a SignedCheckpoint,
    pub(super) log: &'a ArchivedLog,
    pub(super) packs: &'a BTreeMap<u64, PackScope>,
    /// The `seq` of its log's first and last entries.
    pub(super) seqs: (u64, u64),
}

impl<'a> Pack<'a> {
    fn of(log: &'a ArchivedLog) -> Result<Self, (Fault, String)> {
        let damaged = |why: &str| (Fault::Audit, why.to_owned());
        let Some(PackLog { first: Some(first), last: Some(last), packs }) = &log.pack else {
            return Err(damaged(
                "its audit log does not end with the entry that says what the pack is of",
            ));
        };
        let Some((scope, checkpoint)) = packs.get(&last.seq).zip(last.checkpoint.as_ref()) else {
            return Err(damaged("no sound checkpoint signs the end of its audit log"));
        };
        if log.tree.head() != **checkpoint {
            return Err(damaged("its audit log is not the one that its last checkpoint signs"));
        }
        let starts_in_time = first.seq == 1 || first.time.is_some_and(|time| time < scope.since);
        let ends_in_time = last.time >= Some(scope.until);
        let exports_start = last.seq.saturating_sub(scope.bundles);
        if !starts_in_time || first.seq > scope.after.saturating_add(1) {
            Err((Fault::Hole, "its audit log starts after its period does".to_owned()))
        } else if !ends_in_time || scope.through >= exports_start {
            Err((Fault::Hole, "its audit log ends before its period does".to_owned()))
        } else if scope.after > scope.through || scope.since > scope.until {
            Err((Fault::Hole, "its period ends before it starts".to_owned()))
        } else {
            Ok(Self { scope, checkpoint, log, packs, seqs: (first.seq, last.seq) })
        }
    }

    /// Whether the log notes that this job was exported for this pack.
    fn lists(&self, job: &AuditedJob) -> bool {
        job.last_export.is_some_and(|seq| seq >= self.seqs.1 - self.scope.bundles)
    }

    /// Why a bundle that is sound in itself does not belong in this pack, if it does not.
    fn refusal(&self, manifest: &Manifest) -> Option<(Fault, String)> {
        let (noted, agent) = (self.log.due.job(&manifest.job_id), manifest.agent.as_deref());
        let ended_in_period = || manifest.ended_at.parse().is_ok_and(|it| self.scope.has_time(it));
        let is_traced = noted.started.is_some() || manifest.files.contains_key(JOB_END_PROOF);
        let why = match noted.ended {
            _ if noted.agent.as_deref().is_some_and(|noted| Some(noted) != agent) => {
                return Some((
                    Fault::Replaced,
                    "the audit log names another agent for this job".to_owned(),
                ));
            }
            _ if self.scope.of_agent(agent) != Belonging::Inside => "it is another agent's job",
            // Only the position counts, since the key's holder can append an entry with any date.
            Some((seq, _)) if !self.scope.has_seq(seq) => "it ended outside the pack's period",
            None if is_traced => "the pack's audit log lacks this job's end",
            None if !ended_in_period() => "it ended outside the pack's period",
            _ if !self.lists(&noted) => "the audit log does not list it for this pack",
            _ => return None,
        };
        Some((Fault::Added, why.to_owned()))
    }

    /// The standing of a job without a bundle, if it concerns this pack.
    fn standing(&self, job: &AuditedJob) -> Option<Standing> {
        let in_period = |entry: Option<_>| entry.is_some_and(|it| self.scope.has_entry(it));
        let ended_untraced = job.ended.is_none()
            && job.removed_as_ended.is_some_and(|time| self.scope.has_time(time));
        match job.judge(Found::Nothing) {
            _ if self.lists(job) => Some(Standing::Missing),
            _ if self.scope.of_agent(job.agent.as_deref()) == Belonging::Outside => None,
            standing if in_period(job.ended) => Some(standing),
            gone @ (Standing::Pruned | Standing::Erased)
                if in_period(job.removed) || in_period(job.last_removal) || ended_untraced =>
            {
                Some(gone)
            }
            _ => in_period(job.started).then_some(Standing::Unfinished),
        }
    }
}

impl<O: Objects, S: Send + Default> FleetCheck<'_, O, S> {
    pub(super) fn pack(
        &mut self,
        folder: &str,
        zips: &[String],
        log: ArchivedLog,
    ) -> Result<(), O::Error> {
        let pack = Pack::of(&log).map_err(|(fault, why)| _ = self.problem(fault, folder, why)).ok();
        let mut untraced = Vec::new();
        self.bundles(zips, |manifest| {
            let refusal = log.contradiction(manifest).or_else(|| pack.as_ref()?.refusal(manifest));
            let noted = log.due.job(&manifest.job_id);
            if pack.is_some() && refusal.is_none() && noted.ended.is_none() {
                untraced.push(noted.named(manifest.job_id.clone(), Standing::Untraced));
            }
            refusal
        })?;
        let found: BTreeSet<_> = zips.iter().filter_map(|key| Some(bundle_at(key)?.2)).collect();
        let url = self.objects.url_of(folder);
        let mut report = GatewayReport { url, bundles: found.len(), ..log.report.clone() };
        if let Some(pack) = pack {
            self.account_for(folder, &pack, &found, &mut report);
            let unfinished = pack.scope.unfinished.iter().cloned();
            report
                .named
                .extend(unfinished.map(|id| AuditedJob::default().named(id, Standing::Unfinished)));
            let (join, is_covered) = self.join(folder, &pack);
            let start_proved = pack.seqs.0 == 1 || join == Join::Joined;
            let under_held_checkpoint = is_covered && start_proved;
            let (scope, checkpoint) = (pack.scope.clone(), pack.checkpoint.clone());
            report.pack =
                Some(PackReport { scope, checkpoint, join, start_proved, under_held_checkpoint });
        }
        report.named.append(&mut untraced);
        self.report.gateways.push(report);
        Ok(())
    }

    fn account_for(
        &mut self,
        folder: &str,
        pack: &Pack<'_>,
        found: &BTreeSet<JobId>,
        report: &mut GatewayReport,
    ) {
        for (id, job) in &pack.log.due.jobs {
            if found.contains(id) {
                report.erased_but_here.extend(job.erasure.as_ref().map(|_| id.clone()));
                continue;
            }
            let is_unproved = pack.scope.of_job(job) == Belonging::Unproved && !pack.lists(job);
            match pack.standing(job) {
                Some(Standing::Missing) if is_unproved => {
                    let why = "is left out, and the audit log does not show whose it is; ask for a pack of all agents";
                    self.not_checked(folder, format!("job {id} {why}"));
                }
                Some(Standing::Missing) => self.missing(folder, id, job),
                Some(standing @ Standing::Replaced) => {
                    let why = format!("job {id}: {}", job.problem(standing).unwrap_or_default());
                    self.problem(Fault::Replaced, folder, why).job_id = Some(id.clone());
                }
                Some(standing) => {
                    let named = report.named.push_mut(job.named(id.clone(), standing));
                    named.of_another_period = match (job.ended, job.started, named.ended_at) {
                        (Some(end), ..) => !pack.scope.has_entry(end),
                        // Its own entries are older than the pack's log, or it never had any.
                        (None, None, Some(end)) => end < pack.scope.since,
                        _ => false,
                    };
                }
                None => {}
            }
        }
    }
}
