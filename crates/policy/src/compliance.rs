//! How all the jobs of a check stand against a policy.

use evidence_replay::words::{count, nonzero, number};
use evidence_verify::{Origin, Timestamp, printable};
use serde::Serialize;
use serde::ser::SerializeMap;

use crate::Severity::{self, Breach, Undecided};
use crate::judgement::Counts;
use crate::policy::KEPT_DAYS;
use crate::{Finding, Judgement, Policy};

/// The outcome of a policy. It serializes as `{ok, jobs, breaches, undecided, findings,
/// rules, notes}`, with `{name, matched, denied, unobserved, masked}` for each of the `rules`.
#[derive(Debug, Clone)]
pub struct Compliance<'a> {
    policy: &'a Policy,
    findings: Vec<Finding>,
    counts: Vec<Counts>,
    jobs: u64,
    /// The jobs that were removed no sooner than the policy allows.
    expired: u64,
    /// How verification went. The caller fills this in.
    pub record: Record,
}

/// What verification has shown of all the jobs together.
#[derive(Debug, Clone, Copy, Default)]
pub struct Record {
    /// Whether anything failed verification.
    pub has_failure: bool,
    /// Whether a job passed without any key being trusted.
    pub has_unchecked_origin: bool,
    /// Whether an audit log has named the jobs, so that one which was removed would be known.
    pub has_audit_log: bool,
    /// How many bundles were not checked against any audit log.
    pub loose_bundles: u64,
}

impl Record {
    /// The warning that jobs may have been left out, unless an audit log covers them all.
    pub fn caveat(&self) -> Option<String> {
        let bundles = count(self.loose_bundles, "bundle");
        (self.loose_bundles > 0)
            .then(|| format!("no audit log covers {bundles}, so a missing job would not show"))
    }
}

/// What the audit log says of a job whose log was removed.
#[derive(Debug, Clone, Copy)]
pub struct Removal {
    /// `pruned` or `erased`.
    pub how: &'static str,
    /// When the job ended.
    pub ended_at: Option<Timestamp>,
    /// When it was removed.
    pub removed_at: Option<Timestamp>,
    /// False if only its removal falls in the period that is checked, and not the job itself.
    pub needs_judging: bool,
}

impl<'a> Compliance<'a> {
    /// With no job yet.
    pub fn new(policy: &'a Policy) -> Self {
        let counts = vec![Counts::default(); policy.rules.len()];
        Self {
            policy,
            findings: Vec::new(),
            counts,
            jobs: 0,
            expired: 0,
            record: Record::default(),
        }
    }

    /// Adds a job that has passed verification.
    pub fn add(&mut self, job_id: &str, judgement: Judgement) {
        self.jobs += 1;
        let named = |finding| Finding { job_id: job_id.to_owned(), ..finding };
        self.findings.extend(judgement.findings.into_iter().map(named));
        for (all, one) in self.counts.iter_mut().zip(judgement.counts) {
            all.matched += one.matched;
            all.denied += one.denied;
            all.unobserved += one.unobserved;
            all.masked += one.masked;
        }
    }

    /// Adds a job of which there is no verified log. That leaves every rule undecided.
    pub fn add_unread(&mut self, job_id: &str, why: &str) {
        self.policy.names().for_each(|rule| self.find(Undecided, rule, job_id, why));
    }

    /// Adds a job that was removed. Its rules are undecided, unless `keptDays` allowed it to go.
    pub fn add_removed(&mut self, job_id: &str, removal: Removal) {
        let Removal { how, ended_at, removed_at, needs_judging } = removal;
        let kept = ended_at
            .zip(removed_at)
            .map(|(end, gone)| (gone.millis() - end.millis()).max(0) / Timestamp::DAY_MILLIS);
        match (self.policy.kept_days, kept) {
            (Some(days), Some(kept)) if kept >= days.into() => {
                self.expired += u64::from(needs_judging);
                return;
            }
            (Some(days), Some(kept)) => {
                let (kept, days) = (count(kept.unsigned_abs(), "day"), number(days.into()));
                let reason = format!("it was {how} after {kept}, not {days}");
                self.find(Breach, KEPT_DAYS, job_id, &reason);
            }
            (Some(_), None) => {
                let reason =
                    format!("it was {how}, and the audit log does not show after how long");
                self.find(Undecided, KEPT_DAYS, job_id, &reason);
            }
            (None, _) => {}
        }
        if needs_judging {
            self.add_unread(job_id, &format!("it was {how}, so its log cannot be read"));
        }
    }

    fn find(&mut self, severity: Severity, rule: &str, job_id: &str, reason: &str) {
        let [rule, job_id, reason] = [rule, job_id, reason].map(str::to_owned);
        self.findings.push(Finding { severity, rule, job_id, step: None, reason });
    }

    /// Whether the record is sound, and no rule is breached or undecided.
    pub fn passed(&self) -> bool {
        !self.record.has_failure && self.findings.is_empty()
    }

    /// The breaches and then what is undecided, each in the order of jobs and steps.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.of(Breach).chain(self.of(Undecided))
    }

    fn of(&self, severity: Severity) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.severity == severity)
    }

    /// The verdict line after PASS or FAIL. It tells a breach from a record that fails verification.
    pub fn reason(&self) -> String {
        let jobs = count(self.jobs, "verified job");
        let [breaches, undecided] = [Breach, Undecided].map(|it| self.of(it).count() as u64);
        let noun = if breaches == 1 { "breach" } else { "breaches" };
        let reason = match nonzero([(breaches, noun), (undecided, "undecided")]) {
            _ if self.record.has_failure => {
                let breaches = nonzero([(breaches, noun)]).unwrap_or("no breach".into());
                format!(
                    "the record did not pass verification; apart from that, {breaches} of the policy in {jobs}"
                )
            }
            Some(findings) => {
                let state = if breaches > 0 { "is broken" } else { "is not shown to be met" };
                format!("the record is intact, but the policy {state}: {findings} ({jobs})")
            }
            None if self.counts.iter().any(|counts| counts.unobserved > 0) => {
                format!(
                    "the record is intact, and the policy is met in {jobs}, but for what programs did to files unseen"
                )
            }
            None => format!("the record is intact, and the policy is met in {jobs}"),
        };
        let limits = [
            self.is_kept_days_unchecked().then(|| format!("{KEPT_DAYS} not checked")),
            self.record.has_unchecked_origin.then(|| Origin::NotChecked.to_string()),
        ];
        limits.into_iter().flatten().fold(reason, |line, limit| format!("{line}; {limit}"))
    }

    fn is_kept_days_unchecked(&self) -> bool {
        self.policy.kept_days.is_some() && !self.record.has_audit_log
    }

    /// What does not fail the policy, but limits what a pass means. Each is safe for a terminal.
    pub fn notes(&self) -> Vec<String> {
        let (policy, mut notes) = (self.policy, Vec::new());
        for (rule, Counts { matched, denied, unobserved, masked }) in
            policy.rules.iter().zip(&self.counts)
        {
            let mut note =
                |text: &str| notes.push(format!("rule \"{}\" {text}", printable(&rule.name)));
            match (matched, rule.file.is_some() && rule.tool.is_none()) {
                (0, true) => {
                    note("matched nothing (without `tool`, reading a file does not count)")
                }
                (0, false) => note("matched nothing"),
                _ => {}
            }
            if *denied > 0 {
                note(&format!("matched {} that a denial stopped", count(*denied, "call")));
            }
            if *masked > 0 {
                note(&format!("cannot see the masked secrets in {}", count(*masked, "call")));
            }
            if *unobserved > 0 {
                let calls = count(*unobserved, "call");
                note(&format!(
                    "cannot see all that {calls} of programs or sub-agents did; none mentions its files"
                ));
            }
        }
        notes.extend(self.record.caveat());
        if self.is_kept_days_unchecked() {
            notes.push(format!("{KEPT_DAYS} was not checked: only a pack, an archive or a store shows what was removed"));
        }
        if self.expired > 0 && policy.names().next().is_some() {
            let jobs = count(self.expired, "job");
            notes.push(format!("not judged, as {KEPT_DAYS} allowed their removal: {jobs}"));
        }
        if policy.kept_days.is_none() && policy.names().next().is_none() {
            notes.push("the policy demands nothing".to_owned());
        }
        notes
    }
}

#[derive(Serialize)]
struct RuleRow<'a> {
    name: &'a str,
    #[serde(flatten)]
    counts: &'a Counts,
}

impl Serialize for Compliance<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rules = self.policy.rules.iter().zip(&self.counts);
        let rules = rules.map(|(rule, counts)| RuleRow { name: &rule.name, counts });
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("ok", &self.passed())?;
        map.serialize_entry("jobs", &self.jobs)?;
        map.serialize_entry("breaches", &self.of(Breach).count())?;
        map.serialize_entry("undecided", &self.of(Undecided).count())?;
        map.serialize_entry("findings", &Vec::from_iter(self.findings()))?;
        map.serialize_entry("rules", &Vec::from_iter(rules))?;
        map.serialize_entry("notes", &self.notes())?;
        map.end()
    }
}
