//! The answer to a filter.

use std::collections::{BTreeMap, HashMap};

use evidence_bundle_format::Timestamp;
use evidence_replay::words::count;
use serde::{Deserialize, Serialize};

use crate::{Cursor, MatchingStep};

/// If a job was recorded this long after it ran, as an imported one may be, a note says when it
/// ran.
const LATE_MILLIS: i64 = 60 * 60 * 1000;

/// The answer to a [`Filter`](crate::Filter). It serializes as the JSON of the `list` command.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Listing {
    /// The jobs that match, newest first.
    pub jobs: Vec<ListedJob>,
    /// Where the next page starts, if the limit left out jobs that match.
    pub next: Option<Cursor>,
    /// Jobs of this page's period that do not match, but might if their logs held everything. There
    /// are at most as many as the limit, or 100. Prompts are not stored by default, so a job that
    /// lacks nothing else is only counted, in `not_searched`.
    pub may_hide_a_match: Vec<ListedJob>,
    /// Whether there are more of those.
    pub more_may_hide_a_match: bool,
    /// What a search for text could not look at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_searched: Option<NotSearched>,
    /// What a person should be told, such as that no job has a filter's value. They are untrusted.
    pub notes: Vec<String>,
}

/// Of the jobs that were searched for a text, how many have text that could not be looked at.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct NotSearched {
    /// The jobs that were searched.
    pub of_jobs: u64,
    /// Those with prompts or replies that were not stored.
    pub prompts_not_stored: u64,
    /// Those with clipped text.
    pub clipped: u64,
    /// Those in which a secret was masked.
    pub masked: u64,
    /// Those that lack steps, or could not be read to the end.
    pub incomplete: u64,
}

impl NotSearched {
    pub(crate) fn in_words(self) -> Option<String> {
        let parts = [
            (self.prompts_not_stored, "prompts and replies that were not stored"),
            (self.clipped, "what was clipped from long texts"),
            (self.masked, "what was masked as a secret"),
            (self.incomplete, "steps that are missing or unreadable"),
        ];
        let parts = parts.into_iter().filter(|(jobs, _)| *jobs > 0);
        let parts = parts.map(|(jobs, what)| format!("{what} (in {})", count(jobs, "job")));
        let parts = parts.reduce(|all, next| format!("{all}; {next}"))?;
        Some(format!("Searched {}, but not: {parts}.", count(self.of_jobs, "job")))
    }
}

impl Listing {
    /// The jobs with each one's children right after it, oldest child first, and how deep each is.
    pub fn nested(&self) -> Vec<(usize, &ListedJob)> {
        let jobs = self.jobs.iter().enumerate();
        let places: HashMap<_, _> = jobs.clone().map(|(at, it)| (it.job_id.as_str(), at)).collect();
        let (mut children, mut tops) = (vec![Vec::new(); self.jobs.len()], Vec::new());
        for (at, job) in jobs {
            match job.parent_job_id.as_deref().and_then(|parent| places.get(parent)) {
                Some(parent) => children[*parent].push(at),
                None => tops.push(at),
            }
        }
        let (mut nested, mut is_placed) = (Vec::new(), vec![false; self.jobs.len()]);
        // Jobs that name each other as parents have no top job, so every job is tried as a top at
        // the end.
        for top in tops.into_iter().chain(0..self.jobs.len()) {
            let mut pending = vec![(0, top)];
            while let Some((depth, at)) = pending.pop() {
                if !std::mem::replace(&mut is_placed[at], true) {
                    nested.push((depth, &self.jobs[at]));
                    pending.extend(children[at].iter().map(|child| (depth + 1, *child)));
                }
            }
        }
        nested
    }
}

/// One job. Its texts are recorded ones, and so untrusted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ListedJob {
    /// The name of its folder.
    pub job_id: evidence_bundle_format::JobId,
    /// Who ran.
    pub agent: Option<String>,
    /// Its session.
    pub session_key: Option<String>,
    /// On whose behalf it ran.
    pub user: Option<String>,
    /// How it was recorded.
    pub source: Option<String>,
    /// The job that started it, or that it continues.
    pub parent_job_id: Option<String>,
    /// For a linked job, the first job of its run.
    pub first_job_id: Option<String>,
    /// The linked jobs in which its run went on. `events` and `bytes` leave those out.
    pub continued_in: Vec<String>,
    /// How it ended; or `running`, `interrupted` (dead, and not sealed yet) or `damaged`.
    pub status: String,
    /// When it started.
    pub started_at: Option<String>,
    /// When it ended.
    pub ended_at: Option<String>,
    /// The earliest time that its source reported. The two above are by the recorder's clock.
    pub first_reported_at: Option<Timestamp>,
    /// The latest.
    pub last_reported_at: Option<Timestamp>,
    /// The number of its events.
    pub events: u64,
    /// Whether it has a manifest, and passed verification.
    pub signed: bool,
    /// The size of its log and manifest, or in an archive of its bundle.
    pub bytes: u64,
    /// How many permissions and approvals were denied, those left out by a cap included.
    pub denials: u64,
    /// How many decisions have a word that is not known to mean yes or no. They may be denials.
    pub unclear_decisions: u64,
    /// Whether events are missing because it reached a cap.
    pub truncated: bool,
    /// Whether it may lack steps for another reason: it was interrupted, has a gap or is damaged.
    pub incomplete: bool,
    /// What is wrong with a damaged job.
    pub problem: Option<String>,
    /// The files that its log shows were changed.
    pub files_changed: Vec<String>,
    /// Whether it may have changed others.
    pub may_have_changed_more: bool,
    /// Their number as a figure: `3`, `at least 3` or `not known`.
    pub files_in_words: String,
    /// What its tokens cost.
    pub cost: ListedCost,
    /// That in words, with the reason in brackets where it is not all.
    pub cost_in_words: String,
    /// How many of its prompts and replies were not stored whole.
    pub unstored_texts: u64,
    /// How many of its steps have clipped text.
    pub clipped_steps: u64,
    /// How many have a masked secret.
    pub masked_steps: u64,
    /// Whether it is under a legal hold. Only a store can tell.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub held: Option<bool>,
    /// Its bundle, in an archive.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The first 100 steps that hold the text that was searched for.
    #[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    pub matches: Vec<MatchingStep>,
    /// How many steps hold it.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub matching_steps: Option<u64>,
}

/// A job's [cost](evidence_replay::Cost).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ListedCost {
    /// The cost of the tokens that were priced, by currency.
    pub totals: BTreeMap<String, f64>,
    /// Whether that is all.
    pub complete: bool,
}

impl ListedJob {
    /// Its id, set in to show how deep it is [nested](Listing::nested).
    pub fn id_at_depth(&self, depth: usize) -> String {
        const DEEPEST: usize = 8;
        let branch = depth.checked_sub(1).map(|depth| "  ".repeat(depth.min(DEEPEST)) + "└ ");
        format!("{}{}", branch.unwrap_or_default(), self.job_id)
    }

    /// The cost for a narrow column: `0.25 USD`, `at least 0.25 USD`, `none` or `not known`.
    pub fn cost_in_brief(&self) -> &str {
        match (self.cost.totals.is_empty(), self.cost.complete) {
            (true, true) => "none",
            (true, false) if self.first_job_id.is_some() => "in its run",
            (true, false) => "not known",
            (false, _) => self.cost_in_words.split(" (").next().unwrap_or_default(),
        }
    }

    /// What calls for attention, each in a few words. `is_nested` is whether it is shown under its
    /// parent.
    pub fn notes(&self, is_nested: bool) -> Vec<String> {
        let parent = self.parent_job_id.as_ref().map(|parent| format!("child of {parent}"));
        let run = self.first_job_id.as_ref().map(|first| format!("part of {first}"));
        let linked = self.continued_in.len() as u64;
        let started = self.started_at.as_ref().and_then(|time| time.parse::<Timestamp>().ok());
        let is_earlier = |time: &Timestamp| Some(time.plus_millis(LATE_MILLIS)) < started;
        let notes = [
            self.first_reported_at.filter(is_earlier).map(|time| format!("reported for {time}")),
            (self.held == Some(true)).then(|| "held".to_owned()),
            (self.denials > 0).then(|| format!("{} denied", self.denials)),
            (self.unclear_decisions > 0).then(|| format!("{} unclear", self.unclear_decisions)),
            run.or(parent.filter(|_| !is_nested)),
            (linked > 0).then(|| format!("more events in {}", count(linked, "linked job"))),
            self.truncated.then(|| "truncated".to_owned()),
            self.incomplete.then(|| "incomplete".to_owned()),
            self.problem.clone(),
        ];
        notes.into_iter().flatten().collect()
    }
}
