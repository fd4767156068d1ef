//! Legal holds.

use std::collections::BTreeSet;

use evidence_bundle_format::JobId;
use evidence_bundle_format::audit::JobAction;

use crate::job::Mark;
use crate::locks::OPERATOR_PATIENCE;
use crate::{Store, StoreError, StoredJob};

impl Store {
    /// The jobs that have been put under a legal hold.
    pub fn held_jobs(&self) -> Result<BTreeSet<JobId>, StoreError> {
        Ok(self.jobs_named_in(&Mark::Held.folder(self))?.iter().map(|it| it.id().clone()).collect())
    }
}

impl StoredJob {
    /// Whether the job is under a legal hold. In doubt, it is.
    pub(super) fn is_held(&self) -> bool {
        self.mark(Mark::Held).try_exists().unwrap_or(true)
    }

    /// Puts the job under a legal hold, or releases it. Says whether that changed anything.
    pub fn set_held(&self, held: bool) -> Result<bool, StoreError> {
        let store = self.store();
        // A prune may itself be waiting for the audit log.
        let _no_pruning = store.retention_lock(3 * OPERATOR_PATIENCE)?;
        if !self.exists() {
            return Err(StoreError::NoSuchJob(self.id().to_string()));
        }
        if self.is_held() == held {
            return Ok(false);
        }
        let action = if held { JobAction::Held } else { JobAction::Released };
        store.audit().append_own_or_defer(None, &self.entry(action, None))?;
        if held {
            store.disk().create(&self.mark(Mark::Held), b"")?;
        } else {
            self.unmark(Mark::Held)?;
        }
        store.disk().sync_folder(&Mark::Held.folder(store)).map(|()| true)
    }
}
