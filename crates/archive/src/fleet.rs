//! An archive as the source of a fleet check.

use evidence_replay::{Summary, summarise};
use evidence_verify::fleet::{self, FleetReport, Object, Objects};
use evidence_verify::{Limits, Source, Verdict, Verifier};

use crate::archive::WORKERS;
use crate::{Archive, ArchiveError};

/// One bundle's verdict, and what its job did if any event could be read.
pub type CheckedBundle = fleet::CheckedBundle<Option<Summary>>;

impl Archive {
    /// Runs [`Verifier::check_fleet`] on everything under the URL, several objects at a time.
    pub fn check_fleet(
        &self,
        verifier: &Verifier,
        each: impl FnMut(CheckedBundle, usize),
    ) -> Result<FleetReport, ArchiveError> {
        self.check_fleet_with(
            verifier,
            |verifier, source| summarise(verifier, source, |_| {}),
            each,
        )
    }

    /// Like [`check_fleet`](Self::check_fleet), with `verify` to read each bundle.
    pub fn check_fleet_with<S: Send + Default>(
        &self,
        verifier: &Verifier,
        verify: impl Fn(&Verifier, Source<'_>) -> (Verdict, S) + Sync,
        each: impl FnMut(fleet::CheckedBundle<S>, usize),
    ) -> Result<FleetReport, ArchiveError> {
        let report = verifier.check_fleet(self, &self.url().key, verify, each)?;
        report.ok_or_else(|| ArchiveError::Empty(self.url().clone()))
    }
}

impl Objects for Archive {
    type Error = ArchiveError;

    fn readers(&self) -> usize {
        WORKERS
    }

    fn list(&self, prefix: &str) -> Result<Vec<Object>, ArchiveError> {
        self.list_under(prefix)
    }

    fn get(&self, key: &str, most: u64) -> Result<Result<Vec<u8>, String>, ArchiveError> {
        unless_unreadable(self.read(key, most))
    }

    fn bundle<T>(
        &self,
        key: &str,
        limits: &Limits,
        read: impl FnOnce(Source<'_>) -> T,
    ) -> Result<Result<T, String>, ArchiveError> {
        unless_unreadable(self.download_bundle(key, limits).map(|download| read(download.source())))
    }

    fn not_checked(error: &ArchiveError) -> Option<String> {
        let ArchiveError::NotChecked { reason, .. } = error else { return None };
        Some((*reason).to_owned())
    }

    fn url_of(&self, key: &str) -> String {
        self.url().with_key(key).to_string()
    }
}

/// One unreadable object is a finding, and the check goes on. Any other error ends it.
fn unless_unreadable<T>(
    fetched: Result<T, ArchiveError>,
) -> Result<Result<T, String>, ArchiveError> {
    match fetched {
        Err(ArchiveError::Unreadable { problem, .. }) => Ok(Err(problem)),
        other => other.map(Ok),
    }
}
