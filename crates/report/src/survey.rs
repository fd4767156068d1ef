//! Which jobs count: the verified ones, each run once.

use std::collections::{HashMap, HashSet};

use evidence_policy::{Compliance, Judgement, Policy, Record, Removal};
use evidence_verify::fleet::{CheckedBundle, Fault, FleetReport, GatewayReport, Problem};
use evidence_verify::format::audit::{Loss, NamedJob, Standing};
use evidence_verify::{Completeness, Digest, Origin, printable};
use serde::Serialize;

use crate::{Choice, JobRow, Reading};

/// The jobs of any number of bundles, packs, archives and stores. It keeps none of their contents.
#[derive(Debug, Clone, Default)]
pub struct Survey {
    jobs: Vec<Job>,
    /// Where each log is in `jobs`, by its root.
    places: HashMap<Digest, usize>,
    /// The roots of the linked jobs that were read with their run's first job.
    linked: HashSet<Digest>,
    pub(crate) uncounted: Vec<Uncounted>,
    pub(crate) checked: Vec<Checked>,
    pub(crate) record: Record,
    /// The ids of the verified bundles since the last fleet check.
    recent: Vec<String>,
    /// The jobs that sound packs hold, each by its audit log's origin and its id.
    packed: HashSet<(String, String)>,
}

#[derive(Debug, Clone)]
pub(crate) struct Job {
    pub(crate) id: String,
    root: Digest,
    pub(crate) choice: Choice,
    pub(crate) is_part: bool,
    pub(crate) row: Option<JobRow>,
    judgement: Option<Judgement>,
}

/// A job that does not count, or a fault that may hide one. It displays as a line that is safe for
/// a terminal.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Uncounted {
    /// The job's id, or else the path of what could not be verified.
    pub name: String,
    /// Why.
    pub reason: String,
    /// What the audit log says of the job, unless it failed.
    #[serde(skip)]
    pub noted: Option<NamedJob>,
    /// The origin of that log, if a sound pack has it.
    #[serde(skip)]
    origin: Option<String>,
}

/// The verdict on a pack, an archive, a folder or a store as a whole.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Checked {
    /// Where it is.
    pub name: String,
    /// Its verdict line.
    pub verdict: String,
}

impl Uncounted {
    pub(crate) fn new(name: impl ToString, reason: impl ToString) -> Self {
        let (name, reason) = (name.to_string(), reason.to_string());
        Self { name, reason, noted: None, origin: None }
    }

    fn noted(job: &NamedJob) -> Self {
        let reason = match job.standing {
            Standing::Unfinished => "it has not ended, so nothing signs its log".to_owned(),
            standing => format!("it was {}", job.removal().unwrap_or_else(|| standing.to_string())),
        };
        Self { noted: Some(job.clone()), ..Self::new(&job.job_id, reason) }
    }
}

impl std::fmt::Display for Uncounted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&printable(&format!("{}: {}", self.name, self.reason)))
    }
}

impl Survey {
    /// Adds a bundle, alone or from a fleet check.
    pub fn add_bundle(
        &mut self,
        CheckedBundle { url, verdict, summary: reading }: CheckedBundle<Reading>,
    ) {
        self.record.loose_bundles += 1;
        let Some(manifest) = verdict.verified().map(|verified| verified.manifest()) else {
            return self.fail(url, format!("it failed verification: {}", verdict.reason()));
        };
        self.record.has_unchecked_origin |= verdict.origin() != Origin::Trusted;
        self.linked.extend(reading.linked.iter().map(|(_, root)| root));
        self.recent.push(manifest.job_id.to_string());
        let job = Job {
            id: manifest.job_id.to_string(),
            root: manifest.events.root,
            choice: reading.choice,
            is_part: verdict.facts().first_job_id.is_some(),
            row: reading.summary.as_ref().map(JobRow::of),
            // Keeping the worker thread's own copy would fragment that thread's heap.
            judgement: reading.judgement.clone(),
        };
        match *self.places.entry(job.root).or_insert(self.jobs.len()) {
            new if new == self.jobs.len() => self.jobs.push(job),
            // Of two exports of one job, only one may have its linked logs.
            known if verdict.completeness() == Completeness::Complete => self.jobs[known] = job,
            _ => {}
        }
    }

    /// Adds what a fleet check found beyond its bundles, which must have been added.
    pub fn add_fleet(&mut self, name: &str, report: &FleetReport) {
        self.conclude(name, report.ok, report.to_string());
        self.note_audited(report.bundles - report.loose_bundles);
        let named: HashSet<_> = self.uncounted.iter().map(|it| it.name.clone()).collect();
        for problem in &report.problems {
            match &problem.job_id {
                _ if problem.url != name && named.contains(&problem.url) => {}
                Some(job) if problem.fault == Fault::Missing => self.fail(job, "it is missing"),
                _ => self.fail(&problem.url, &problem.reason),
            }
        }
        report.not_checked.iter().for_each(|it| self.fail(&it.url, &it.reason));
        let is_of_log =
            |problem: &Problem| matches!(problem.fault, Fault::Audit | Fault::Checkpoint);
        let is_log_sound = !report.problems.iter().any(is_of_log);
        let known = self.uncounted.len();
        report.gateways.iter().for_each(|gateway| self.add_gateway(gateway, is_log_sound));

        let own = std::mem::take(&mut self.recent).into_iter().rev().take(report.bundles);
        if let Some(origin) = report.checkpoint_to_keep().map(|it| it.origin.to_string()) {
            self.packed.extend(own.map(|id| (origin.clone(), id)));
            self.uncounted[known..].iter_mut().for_each(|job| job.origin = Some(origin.clone()));
        }
        self.merge_noted();
    }

    /// Lists a removed job only once, and drops an unfinished job of one pack if another pack of
    /// the same log holds it.
    fn merge_noted(&mut self) {
        let mut removed = HashSet::new();
        self.uncounted.retain(|Uncounted { name, noted, origin, .. }| match noted {
            Some(job) if job.standing == Standing::Unfinished => {
                origin.clone().is_none_or(|log| !self.packed.contains(&(log, name.clone())))
            }
            Some(NamedJob { removed_at: Some(at), of_another_period, .. }) => {
                removed.insert((name.clone(), *at, *of_another_period))
            }
            _ => true,
        });
    }

    fn note_audited(&mut self, bundles: usize) {
        self.record.loose_bundles = self.record.loose_bundles.saturating_sub(bundles as u64);
    }

    fn add_gateway(&mut self, gateway: &GatewayReport, is_log_sound: bool) {
        self.add_audit_log(&gateway.url, &gateway.losses);
        let pending = gateway.pending.iter();
        self.uncounted
            .extend(pending.map(|job| Uncounted::new(job, "it has not been archived yet")));
        let named = gateway.named.iter().filter(|job| job.standing != Standing::Untraced);
        self.uncounted.extend(named.map(|job| match is_log_sound {
            true => Uncounted::noted(job),
            false => Uncounted::new(
                &job.job_id,
                format!("an audit log that failed calls it {}", job.standing),
            ),
        }));
    }

    fn add_audit_log(&mut self, name: &str, losses: &[Loss]) {
        self.record.has_audit_log = true;
        self.uncounted.extend(losses.iter().map(|loss| Uncounted::new(name, loss)));
    }

    /// Adds a job of a store: what the audit log says of it, its bundle unless it is gone, and the
    /// alarm that fails it, if any.
    pub fn add_stored(
        &mut self,
        noted: &NamedJob,
        bundle: Option<CheckedBundle<Reading>>,
        alarm: Option<&str>,
    ) {
        match (bundle, alarm) {
            (Some(bundle), _) if bundle.verdict.passed() || !bundle.verdict.is_sound() => {
                self.add_bundle(CheckedBundle { url: noted.job_id.to_string(), ..bundle });
                self.note_audited(1);
            }
            (Some(running), _) if running.summary.choice == Choice::No => {}
            (_, Some(alarm)) => self.fail(&noted.job_id, alarm),
            (_, None) => self.uncounted.push(Uncounted::noted(noted)),
        }
    }

    /// Adds what is known of a store beyond its jobs: its verdict line, and its audit log's faults.
    pub fn add_store(
        &mut self,
        name: &str,
        passed: bool,
        verdict: String,
        problems: &[String],
        losses: &[Loss],
    ) {
        self.conclude(name, passed, verdict);
        problems.iter().for_each(|problem| self.fail("the audit log", problem));
        self.add_audit_log("the audit log", losses);
    }

    fn conclude(&mut self, name: &str, passed: bool, verdict: String) {
        self.record.has_failure |= !passed;
        self.checked.push(Checked { name: name.to_owned(), verdict });
    }

    fn fail(&mut self, name: impl ToString, reason: impl ToString) {
        self.record.has_failure = true;
        self.uncounted.push(Uncounted::new(name, reason));
    }

    /// Forgets the jobs without a log that the audit log shows were not asked for.
    pub fn retain_noted(&mut self, is_wanted: impl Fn(&NamedJob) -> bool) {
        self.uncounted.retain(|job| job.noted.as_ref().is_none_or(&is_wanted));
    }

    /// Whether nothing has failed verification.
    pub fn passed(&self) -> bool {
        !self.record.has_failure
    }

    /// Keeps for a report only the jobs that this job started.
    pub fn choose_children(&mut self, parent: &str) {
        for job in &mut self.jobs {
            if job.is_part || job.row.as_ref().and_then(|row| row.parent.as_deref()) != Some(parent)
            {
                job.choice = Choice::No;
            }
        }
    }

    /// The verified jobs, except linked jobs that were read together with their run's first job.
    pub(crate) fn runs(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().filter(|job| !self.linked.contains(&job.root))
    }

    /// How the jobs stand against the policy with which they were [read](Reading::of).
    pub fn compliance<'a>(&self, policy: &'a Policy) -> Compliance<'a> {
        let mut compliance = Compliance::new(policy);
        for job in self.runs() {
            match job.judgement.clone() {
                Some(judgement) => compliance.add(&job.id, judgement),
                None => compliance.add_unread(&job.id, "it was not read with the policy"),
            }
        }
        for Uncounted { name, reason, noted, .. } in &self.uncounted {
            let noted = noted.as_ref().map(|job| (job, job.standing));
            match noted {
                Some((job, Standing::Pruned | Standing::Erased)) => {
                    let how = if job.was_pruned() { "pruned" } else { "erased" };
                    let (ended_at, removed_at) = (job.ended_at, job.removed_at);
                    let needs_judging = !job.of_another_period;
                    compliance
                        .add_removed(name, Removal { how, ended_at, removed_at, needs_judging });
                }
                Some((job, _)) if job.of_another_period => {}
                _ => compliance.add_unread(name, reason),
            }
        }
        compliance.record = self.record;
        compliance
    }
}
