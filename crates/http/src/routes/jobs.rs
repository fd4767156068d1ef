//! Searching the jobs.

use evidence_index::{Filter, IndexError, Listing};

use super::job::{DEFAULT_LIMIT, MAX_LIMIT};
use super::shared::State;
use crate::Access;
use crate::reply::{self, Rejection, Reply};
use crate::request::{Caller, Parameters};

pub(super) async fn list(shared: State, Caller(access): Caller, parameters: Parameters) -> Reply {
    reply::success(search(&shared, access, &parameters, DEFAULT_LIMIT).await?)
}

/// The only way to a list of jobs, so that no route can skip the limit to sessions.
pub(crate) async fn search(
    shared: &State,
    access: Access,
    parameters: &Parameters,
    default_limit: u64,
) -> Result<Listing, Rejection> {
    let limit = parameters.number("limit", 1..=MAX_LIMIT)?.unwrap_or(default_limit);
    let filter = Filter::parse(parameters.filters()).map_err(IndexError::from)?;
    let filter = Filter { limit: limit.try_into().ok(), within: access.sessions, ..filter };
    let store = shared.store.clone();
    shared.lanes.search.run(move || Ok(evidence_index::list(&store, &filter, |_, _| ())?)).await
}
