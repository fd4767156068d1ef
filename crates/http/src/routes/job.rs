//! Reading a job.

use axum::response::Response;
use evidence_bundle_format::{JobId, Manifest};
use evidence_replay::Summary;
use serde::Serialize;

use super::shared::State;
use crate::cache::{Job, JobLog};
use crate::reply::{self, Rejection, Reply, Verification};
use crate::request::{Caller, Named, Parameters};

pub(super) const DEFAULT_LIMIT: u64 = 100;
pub(super) const MAX_LIMIT: u64 = 500;

/// An answer about a job, with the verdict first.
#[derive(Serialize)]
pub(super) struct About<'a, T> {
    job: &'a JobId,
    #[serde(flatten)]
    verification: &'a Verification,
    #[serde(flatten)]
    body: T,
}

impl<'a, T: Serialize> About<'a, T> {
    pub(super) fn new(job: &'a Job, log: &'a JobLog, body: T) -> Self {
        Self { job: job.stored.id(), verification: &log.verification, body }
    }

    pub(super) fn reply(self) -> Reply {
        Ok(self.verification.mark(reply::success(&self)?))
    }
}

#[derive(Serialize)]
struct Overview<'a> {
    summary: &'a Summary,
    manifest: Option<&'a Manifest>,
}

pub(super) async fn summary(shared: State, Caller(access): Caller, named: Named) -> Reply {
    let (job, stamps) = shared.find(access, named).await?;
    let log = shared.logs.get(&shared.lanes.reading, &job, &stamps).await?;
    let answer = move || {
        let overview = Overview { summary: &log.summary, manifest: log.manifest.as_ref() };
        About::new(&job, &log, overview).reply()
    };
    shared.lanes.quick.run(answer).await
}

#[derive(Serialize)]
struct Paging {
    from: u64,
    count: u64,
    total: u64,
    next: Option<u64>,
}

pub(super) async fn events(
    shared: State,
    Caller(access): Caller,
    named: Named,
    parameters: Parameters,
) -> Reply {
    let from = parameters.number("from", 1..=u64::MAX)?.unwrap_or(1);
    let limit = parameters.number("limit", 1..=MAX_LIMIT)?.unwrap_or(DEFAULT_LIMIT);
    let found = shared.find(access, named).await?;
    shared.answer(&shared.logs, &found, move |job, log| page_of_events(job, log, from, limit)).await
}

fn page_of_events(job: &Job, log: &JobLog, from: u64, limit: u64) -> Result<Response, Rejection> {
    let page = log.page(from - 1, limit);
    let (count, total) = (page.count(), log.total());
    let next = Some(from + count).filter(|&next| next <= total);
    let mut text = reply::success_text(About::new(job, log, Paging { from, count, total, next }))?;
    // The events go in as recorded, unparsed, in place of the closing brace.
    text.pop();
    text.extend(br#","events":["#);
    page.write(job, &mut text).ok_or(Rejection::Changing)?;
    text.extend(b"]}");
    Ok(log.verification.mark(reply::json(text)))
}
