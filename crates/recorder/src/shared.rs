use std::sync::atomic::AtomicBool;

use evidence_bundle_format::JobId;
use evidence_store::Store;

use crate::Error;
use crate::cost::Catalogue;
use crate::drafter::Drafter;

pub(crate) type OnProblem = dyn Fn(&Error) + Send + Sync;

/// What a recorder's jobs have in common.
pub(crate) struct Shared {
    pub(crate) store: Store,
    pub(crate) drafter: Drafter,
    pub(crate) catalogue: Catalogue,
    /// Whether the redactor has patterns or values that an export in another process may lack.
    pub(crate) knows_own_secrets: AtomicBool,
    /// What tells this recorder from a later one with the same process id.
    pub(crate) instance: JobId,
    pub(crate) on_problem: Box<OnProblem>,
}

impl Shared {
    /// Tells the host of a failure that has no caller to return to.
    pub(crate) fn report<T>(&self, result: Result<T, impl Into<Error>>) -> Option<T> {
        result.map_err(|error| (self.on_problem)(&error.into())).ok()
    }
}

/// A random UUID. `uuid`'s own generator panics where this returns an error.
pub(crate) fn random_id() -> Result<JobId, Error> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(Error::Random)?;
    Ok(uuid::Builder::from_random_bytes(bytes).into_uuid().to_string().parse()?)
}
