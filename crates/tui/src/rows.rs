//! The lines of the job list.

use evidence_index::{ListedJob, Listing, MatchingStep};

/// One line of the job list. Its texts are recorded ones, and so untrusted.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Row {
    /// A job that matches.
    Job {
        /// The job.
        job: Box<ListedJob>,
        /// How deep it is nested under the jobs that started it.
        depth: usize,
    },
    /// A step of the job above that holds the text.
    Step {
        /// The job's id.
        job: String,
        /// The step.
        step: MatchingStep,
    },
    /// A job that may hide a match.
    Doubtful(Box<ListedJob>),
}

impl Row {
    pub(crate) fn all_of(listing: &Listing) -> Vec<Self> {
        let mut rows = Vec::new();
        for (depth, job) in listing.nested() {
            rows.push(Self::Job { job: job.clone().into(), depth });
            let steps = job.matches.iter().cloned();
            rows.extend(steps.map(|step| Self::Step { job: job.job_id.to_string(), step }));
        }
        rows.extend(listing.may_hide_a_match.iter().map(|job| Self::Doubtful(job.clone().into())));
        rows
    }

    /// The job that it opens, and at which step.
    pub fn place(&self) -> (&str, usize) {
        match self {
            Self::Job { job, .. } | Self::Doubtful(job) => (job.job_id.as_str(), 0),
            Self::Step { job, step } => (job, step.step.try_into().unwrap_or(usize::MAX)),
        }
    }
}
