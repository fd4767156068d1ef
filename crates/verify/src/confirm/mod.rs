//! Which event does a prompt, a reply, a tool's arguments or result, or a file belong to?

mod exhibit;
mod logged;
mod masks;

use std::collections::HashSet;
use std::fmt;

use evidence_bundle_format::printable;
use evidence_hash_chain::Digest;
use serde::Serialize;

pub use self::exhibit::Exhibit;
pub use self::logged::Subject;
use crate::{Resave, Source, Verdict, Verifier};

/// How closely an exhibit matches.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "match", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Likeness {
    /// Byte for byte.
    Exact,
    /// It is the same JSON value, laid out in another way.
    SameJson,
    /// The digest covers only part of it: the text of a structured result, reasoning without the
    /// space around it, or JSON without `__proto__` members and digits beyond a double's.
    Partial,
    /// It is the same text, saved in another way.
    Resaved(Resave),
    /// The event has `digestMasked`. Its stored text matches, with each mask as a wildcard.
    Masked,
}

/// An event that an exhibit matches. It displays as one line that is safe for a terminal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Match {
    /// The linked job that has the event, if it is not the bundle's own.
    #[serde(rename = "jobId", skip_serializing_if = "Option::is_none")]
    pub linked_job: Option<String>,
    /// The event's number in its job.
    pub seq: u64,
    /// What the event recorded.
    pub subject: Subject,
    /// The name of the tool or of the output, or the file's path.
    pub name: Option<String>,
    /// The recorded digest.
    pub digest: Digest,
    /// How closely the exhibit matches.
    #[serde(flatten)]
    pub likeness: Likeness,
}

/// What [`Verifier::confirm`] found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Confirmation {
    /// The bundle's verdict.
    pub verdict: Verdict,
    /// For each exhibit, its matches in log order. Unless the verdict is a PASS, there are none.
    pub matches: Vec<Vec<Match>>,
}

impl Confirmation {
    /// Whether the bundle passed and every exhibit has a match.
    pub fn passed(&self) -> bool {
        self.verdict.passed() && self.matches.iter().all(|matches| !matches.is_empty())
    }
}

impl Verifier {
    /// Verifies a bundle and, in the same pass, looks for each exhibit among its digests.
    pub fn confirm(&self, source: Source<'_>, mut exhibits: Vec<Exhibit>) -> Confirmation {
        let mut matches = vec![Vec::new(); exhibits.len()];
        // An approval stores no arguments, and may come before the call that does.
        let mut masked_approvals = Vec::new();
        let mut own_id = None;
        let verdict = self.verify_with(source, |event| {
            let is_linked = *own_id.get_or_insert_with(|| event.job_id.to_string()) != event.job_id;
            let linked_job = is_linked.then_some(&*event.job_id);
            for recorded in logged::in_event(event) {
                if recorded.is_masked && recorded.subject == Subject::ApprovedArguments {
                    masked_approvals.push(recorded.matched(linked_job, Likeness::Masked));
                    continue;
                }
                for (exhibit, matches) in exhibits.iter_mut().zip(&mut matches) {
                    matches.extend(
                        exhibit.likeness(&recorded).map(|how| recorded.matched(linked_job, how)),
                    );
                }
            }
        });
        for matches in &mut matches {
            let digests: HashSet<_> = matches.iter().map(|found| found.digest).collect();
            let approved = masked_approvals.iter().filter(|found| digests.contains(&found.digest));
            matches.extend(approved.cloned());
            let place = |job: &str| verdict.linked_jobs().iter().position(|id| id.as_str() == job);
            matches.sort_by_key(|found| (found.linked_job.as_deref().and_then(place), found.seq));
            matches.retain(|_| verdict.passed());
        }
        Confirmation { verdict, matches }
    }
}

impl fmt::Display for Match {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "event {}", self.seq)?;
        if let Some(job) = &self.linked_job {
            write!(f, " of linked job {}", printable(job))?;
        }
        write!(f, ", {}", self.subject)?;
        if let Some(name) = &self.name {
            write!(f, " ({})", printable(name))?;
        }
        match self.likeness {
            Likeness::Exact => f.write_str(": byte for byte"),
            Likeness::SameJson => f.write_str(": the same JSON value"),
            Likeness::Partial => f.write_str(match self.subject {
                Subject::Result => ": its text matches, and this digest covers nothing else",
                Subject::RestOfResult => ": they match, and this digest does not cover the text",
                Subject::Reasoning => ": the same but for space around it",
                _ => ": the digest does not cover `__proto__` or the last digits of a long number",
            }),
            Likeness::Resaved(resave) => write!(f, ": {resave}"),
            Likeness::Masked => f.write_str(
                ": by its stored text, with masks as wildcards; what they hide is not confirmed",
            ),
        }
    }
}
