//! What a fleet check says to people, in a terminal and in a browser alike.

use std::fmt;

use evidence_bundle_format::audit::{PackScope, Standing};
use evidence_bundle_format::counts::{count, number};
use evidence_bundle_format::{JobId, printable};

use super::{FleetReport, GatewayReport, PackReport};
use crate::Origin;

/// How many jobs a note names. The report itself has them all.
const NAMED: usize = 5;

const UNPROVED_START: &str = "only the date of its first audit entry shows that the period starts there; the checkpoint of the pack before would prove it";

impl FleetReport {
    /// The verdict line's first word: `PASS`, `FAIL`, or `INCOMPLETE` if nothing is shown to be
    /// wrong but not everything could be checked.
    pub fn word(&self) -> &'static str {
        match (self.ok, self.problems.is_empty()) {
            (true, _) => "PASS",
            (false, true) => "INCOMPLETE",
            (false, false) => "FAIL",
        }
    }

    /// How many bundles of what. It is safe for a terminal.
    pub fn contents(&self) -> String {
        let bundles = count(self.bundles as u64, "bundle");
        match (self.only_pack(), self.gateways.len() as u64) {
            (Some((_, pack)), _) => format!("{bundles} of {}", period(&pack.scope)),
            (None, 0) => bundles,
            (None, gateways) => format!("{bundles} of {}", count(gateways, "gateway")),
        }
    }

    /// The rest of the verdict line. It is safe for a terminal.
    pub fn reason(&self) -> String {
        let (text, only_pack) = (self.contents(), self.only_pack());
        if !self.ok {
            let unchecked = if only_pack.is_some() { "job" } else { "object" };
            let problems = count(self.problems.len() as u64, "problem");
            return match self.not_checked.len() as u64 {
                0 => format!("{problems} among {text}"),
                some => format!("{problems} among {text}; {} not checked", count(some, unchecked)),
            };
        }
        let gaps = match (self.loose_bundles as u64, only_pack) {
            (0, Some((gateway, pack))) => gateway.account_of(pack),
            (0, None) => "no job that is due is missing".to_owned(),
            (loose, _) => {
                format!("no audit log covers {}, so a gap would not show", count(loose, "bundle"))
            }
        };
        let origin = if self.origin_checked { Origin::Trusted } else { Origin::NotChecked };
        format!("{text}; {gaps}; {origin}")
    }
}

impl fmt::Display for FleetReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.word(), self.reason())
    }
}

fn period(PackScope { since, until, agent, .. }: &PackScope) -> String {
    let agent = agent.as_deref().map(|agent| format!("the agent {}", printable(agent)));
    format!("{} from {since} to {until}", agent.as_deref().unwrap_or("all agents"))
}

impl GatewayReport {
    /// One line on what it holds. It is safe for a terminal.
    pub fn heading(&self) -> String {
        let signed = self.signed_until.as_ref().map(|time| format!(", signed up to {time}"));
        let bundles = count(self.bundles as u64, "bundle");
        printable(&format!("{}: {bundles}{}", self.url, signed.unwrap_or_default())).into_owned()
    }

    /// What else its reader should know, as lines that are safe for a terminal.
    pub fn notes(&self) -> Vec<String> {
        let some = |jobs: &[JobId], what: &str| {
            let names: Vec<_> = jobs.iter().take(NAMED).map(JobId::as_str).collect();
            let more = if jobs.len() > NAMED { ", …" } else { "" };
            let jobs = Some(jobs.len() as u64).filter(|jobs| *jobs > 0)?;
            Some(format!("{} {what}: {}{more}", count(jobs, "job"), names.join(", ")))
        };
        let unsigned = number(self.unsigned_entries);
        let notes = [
            some(&self.pending, "left for the next run"),
            some(&self.pruned_unarchived, "pruned without being archived here"),
            some(&self.erased_but_here, "erased on the gateway, but still here"),
            self.pack.as_ref().filter(|pack| !pack.start_proved).map(|_| UNPROVED_START.to_owned()),
            (self.unsigned_entries > 0)
                .then(|| format!("audit entries not signed yet: {unsigned}")),
        ];
        let named = self.named.iter();
        let named = named.filter(|job| self.pack.is_some() || job.standing != Standing::Pruned);
        let (named, losses) = (named.map(ToString::to_string), self.losses.iter());
        notes.into_iter().flatten().chain(named).chain(losses.map(ToString::to_string)).collect()
    }

    fn account_of(&self, pack: &PackReport) -> String {
        use Standing::*;
        let mut parts = Vec::new();
        for standing in [Pruned, Erased, Unfinished, Untraced] {
            let jobs = self.named.iter().filter(|job| job.standing == standing).count() as u64;
            parts.extend((jobs > 0).then(|| format!("{} {standing}", number(jobs))));
        }
        parts.extend((!self.losses.is_empty()).then(|| "entries lost in a restore".to_owned()));
        let but = if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) };
        let log = if pack.start_proved { "the audit log" } else { "its part of the audit log" };
        format!("no job in {log} is missing, added or replaced{but}; {}", pack.join)
    }
}
