//! A folder that the host watches for every job of a recorder.

use std::sync::Arc;

use evidence_bundle_format::schema::IfSome;

use crate::draft::StartDraft;
use crate::{JobHandle, Recorder, Timestamp};

/// Files that a host watches for jobs whose steps come from elsewhere.
pub trait Workspace: Send + Sync {
    /// Where a job that starts now works, if it is watched.
    fn place(&self) -> Option<Place>;

    /// Records what has changed into a job that is about to end. `until` is the time that its source
    /// reported for the end.
    fn record_changes(&self, job: &JobHandle, until: Option<Timestamp>);
}

/// Where a job works. The fields are those of a [`JobStart`](crate::JobStart).
#[derive(Debug, Clone)]
pub struct Place {
    /// The folder in which relative paths start.
    pub workspace_dir: String,
    /// The git work tree that is watched.
    pub work_tree: String,
    /// The commit that is checked out.
    pub git_commit: Option<String>,
}

impl Recorder {
    /// Gives the workspace's changes to the jobs that have no parent.
    #[must_use]
    pub fn with_workspace(mut self, workspace: Arc<dyn Workspace>) -> Self {
        self.workspace = Some(workspace);
        self
    }

    pub(crate) fn in_workspace(&self, mut start: StartDraft) -> StartDraft {
        let workspace = self.workspace.as_ref().filter(|_| start.parent.is_none());
        let Some(place) = workspace.and_then(|workspace| workspace.place()) else { return start };
        let label = |text: &str| self.shared.drafter.label(text);
        let identity = start
            .identity
            .workspace_dir(label(&place.workspace_dir))
            .work_tree(label(&place.work_tree))
            .git_commit(IfSome(place.git_commit.as_deref().map(label)));
        (start.profile.workspace, start.profile.watcher) =
            (place.workspace_dir.into(), workspace.cloned());
        StartDraft { identity, ..start }
    }
}
