//! The workspace's files: what they were before a call, and what they became.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use evidence_bundle_format::schema::{IfSome, build};
use evidence_bundle_format::{FileEffect, Reach, SnapshotFile, lock};
use evidence_canonical_json::Document;

use crate::draft::{ChangeDraft, Draft};
use crate::drafter::Drafter;
use crate::keeper::Keeper;
use crate::log::Sent;
use crate::reading::{Reading, real_path};
use crate::redacted::{Json, Kept, Label, document};
use crate::shared::random_id;
use crate::watches::{Look, Seen, Watched};
use crate::{Captured, Error, FileChange, JobHandle, Recorded, ToolCall};

const MAX_PATH_BYTES: usize = 4096;
/// A longer list of files goes on in another event, so that no line is beyond a verifier's limits.
const MAX_LISTED_BYTES: usize = 2 << 20;

/// Whether a snapshot's sender waits for it before it lets the tool run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timing {
    BeforeEdit,
    Late,
}

impl Drafter {
    pub(crate) fn path(&self, path: &Path) -> Label {
        Label::of(&self.redactor.identifier(&path.to_string_lossy(), MAX_PATH_BYTES))
    }

    /// The files that a call edits, if clipping has cut them from its stored arguments.
    pub(crate) fn clipped_edits(
        &self,
        call: &ToolCall<'_>,
        Kept(args): &Kept,
    ) -> Result<Option<Json>, Error> {
        let Some(stored) = args.value.as_ref().filter(|_| args.clipped == Some(true)) else {
            return Ok(None);
        };
        let whole = call.args.read(|raw| Ok(FileEffect::of(call.name, raw, false)))?;
        if whole.edits.is_empty()
            || whole.reach == Reach::Unnamed
            || whole == FileEffect::of(call.name, document(stored.as_str())?.root(), true)
        {
            return Ok(None);
        }
        let edits = Document::of(&whole.edits)?;
        let edits = self.redactor.json(edits.root(), self.settings.max_event_bytes);
        (!edits.clipped()).then(|| Json::of(&edits)).transpose()
    }

    pub(crate) fn file_change(&self, change: &FileChange<'_>) -> Draft {
        let (call, path) = (self.optional(change.call_id), self.path(change.path.as_ref()));
        Draft::Change(
            ChangeDraft { call, path, sides: [change.before.into(), change.after.into()] }.into(),
        )
    }
}

impl JobHandle {
    /// Reads files that `tool` is about to change, and reads them again when its result is recorded.
    /// Both contents are kept for as long as the job. A file over 2 MiB, or anything but a regular
    /// file, is noted as skipped.
    pub fn snapshot(&self, tool: &str, paths: &[impl AsRef<Path>]) -> Result<Recorded, Error> {
        self.read_files(tool, paths, &Keeper::of_all(), Timing::BeforeEdit)
    }

    /// Like [`snapshot`](Self::snapshot), for a host that does not know yet whether the tool will be
    /// allowed to touch these files. Their contents wait in memory for [`Captured::keep`].
    pub fn capture(&self, tool: &str, paths: &[impl AsRef<Path>]) -> Result<Captured, Error> {
        let keeper = Keeper::undecided();
        let recorded = self.read_files(tool, paths, &keeper, Timing::BeforeEdit)?;
        Ok(Captured { job: self.clone(), recorded, keeper })
    }

    fn offer(&self, keeper: &Keeper, path: &Path, reading: Reading) -> Result<(), Error> {
        keeper.take(path, reading.contents(), |hash, bytes| self.keep(hash, bytes))
    }

    pub(crate) fn located(&self, path: &Path) -> PathBuf {
        self.running.profile.workspace.join(path)
    }

    /// Masks, in a redacted path, the secrets that only this job knows.
    pub(crate) fn without_secrets(&self, path: Label) -> Label {
        let state = self.state();
        let seen = state.as_ref().map(|state| &state.memory.seen).filter(|seen| !seen.is_empty());
        let masked = seen.and_then(|seen| seen.text(&path.text, false, MAX_PATH_BYTES));
        masked.map(|masked| Label::of(&masked)).unwrap_or(path)
    }

    fn read_file(&self, path: &Path) -> (Reading, SnapshotFile) {
        let stored = |path: &Path| self.without_secrets(self.drafter().path(path)).text.into();
        let reading = Reading::of_file(&self.located(path));
        let real_path = real_path(&self.running.profile.workspace, path).map(|it| stored(&it));
        let file = SnapshotFile { real_path, ..reading.described(Some(stored(path))) };
        (reading, file)
    }

    fn is_full(&self) -> Result<bool, Error> {
        self.with_state(|state| Ok(state.is_full()))
    }

    pub(crate) fn read_files(
        &self,
        tool: &str,
        paths: &[impl AsRef<Path>],
        keeper: &Arc<Keeper>,
        timing: Timing,
    ) -> Result<Recorded, Error> {
        self.if_enabled(|| {
            let paths = if self.is_full()? { &[] } else { paths };
            let (mut files, mut bytes, mut kept) = (Vec::new(), 0, Ok(()));
            for path in paths.iter().map(AsRef::as_ref) {
                if bytes > MAX_LISTED_BYTES {
                    self.append_snapshot(tool, std::mem::take(&mut files), keeper, timing)?;
                    bytes = 0;
                }
                let (reading, file) = self.read_file(path);
                kept = kept.and(self.offer(keeper, path, reading));
                bytes += serde_json::to_string(&file)?.len();
                files.push((path.to_owned(), file));
            }
            // The digests are recorded even if the contents could not be stored.
            kept.and(self.append_snapshot(tool, files, keeper, timing))
        })
    }

    fn append_snapshot(
        &self,
        tool: &str,
        files: Vec<(PathBuf, SnapshotFile)>,
        keeper: &Arc<Keeper>,
        timing: Timing,
    ) -> Result<Recorded, Error> {
        let data = build::Snapshot::default()
            .snapshot_id(random_id()?)
            .tool(self.drafter().label(tool))
            .tool_call_id(IfSome(self.drafter().optional(self.call.as_deref())))
            .read_late(IfSome((timing == Timing::Late).then_some(true)))
            .files(listed(&files)?);
        self.with_state(|state| {
            if timing == Timing::BeforeEdit && !files.is_empty() {
                let seen = Mutex::new(Seen { files, has_changed: false });
                let watched = Watched { tool: tool.to_owned(), keeper: Arc::clone(keeper), seen };
                state.watches.add(watched, self.call.as_deref());
            }
            state.append(data.into(), false)
        })
    }

    /// Records what the files have become. One failure does not stop the others.
    pub(crate) fn look_again(&self, looks: Vec<Look>) -> Result<(), Error> {
        // The recorder reads these files by itself, so the event gets no step id or time from the
        // sender.
        let results = looks.iter().map(|look| self.sent(Sent::default()).look(look));
        results.fold(Ok(()), Result::and)
    }

    fn look(&self, Look { watched, call, is_last }: &Look) -> Result<(), Error> {
        let (mut seen, mut kept) = (lock(&watched.seen), Ok(()));
        let is_full = self.is_full()?;
        let mut now = seen.files.clone();
        for (path, file) in &mut now {
            let (reading, described) = self.read_file(path);
            let earlier = std::mem::replace(file, described);
            if earlier != *file && !is_full {
                kept = kept.and(self.offer(&watched.keeper, path, reading));
            }
        }
        if now == seen.files && (seen.has_changed || !is_last) {
            return Ok(());
        }
        let data = build::FileChange::default()
            .tool(self.drafter().label(&watched.tool))
            .tool_call_id(IfSome(self.drafter().optional(call.as_deref())))
            .before(listed(&seen.files)?)
            .after(listed(&now)?);
        *seen = Seen { files: now, has_changed: true };
        self.append(data.into(), false).and(kept)
    }

    pub(crate) fn commit_change(&self, change: ChangeDraft) -> Result<Recorded, Error> {
        let ChangeDraft { call, path, sides } = change;
        let path = self.without_secrets(path);

        let [before, after] = sides
            .each_ref()
            .map(|side| Json::of_files(&[side.described(Some(path.text.clone().into()))]));
        let data = build::FileChange::default().tool_call_id(IfSome(call)).reported(true);
        let mut contents = sides.into_iter().filter_map(Reading::contents);
        let kept = match self.is_full()? {
            true => Ok(()),
            false => contents.try_for_each(|(hash, bytes)| self.keep(&hash, &bytes)),
        };
        kept.and(self.append(data.before(before?).after(after?).into(), false))
    }
}

fn listed(files: &[(PathBuf, SnapshotFile)]) -> Result<Json, Error> {
    Json::of_files(&Vec::from_iter(files.iter().map(|(_, file)| file.clone())))
}
