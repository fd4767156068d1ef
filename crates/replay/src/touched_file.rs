//! What a log shows of one file.

use std::collections::BTreeMap;

use evidence_bundle_format::SnapshotFile;
use evidence_canonical_json::Text;

use crate::pairing::MOST_SEARCHED;
use crate::words;

/// The reason for having no contents when a call made, replaced or removed a symbolic link itself.
const LINK: &str = "link";

/// A file that was read for an edit, or that an editing tool was called on.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TouchedFile {
    /// The first step that names it.
    pub step: usize,
    /// Its plain path, which is absolute unless the job has no workspace.
    pub place: String,
    /// Each time that it was seen to differ, or could not be compared.
    pub changes: Vec<Change>,
    first: Option<Reading>,
    last: Option<Reading>,
    /// Whether an edit came before the first reading.
    pub(crate) edited_first: bool,
    /// The edits since the last reading, whose effect nobody has seen yet.
    unseen: Vec<Edit>,
    sure_edits: usize,
    seen_to_change: bool,
    is_in_doubt: bool,
    pub(crate) open_edits: usize,
    /// A tool was about to run on it, and nothing has said what came of that.
    pub(crate) awaits_tool: bool,
    pub(crate) was_read_late: bool,
    pub(crate) outcomes: BTreeMap<&'static str, u64>,
    /// The steps at which it switched between changed and unchanged. The first is a switch to
    /// changed.
    pub(crate) flips: Vec<usize>,
}

/// A call that edited a file, or may have.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Edit {
    pub(crate) call: usize,
    pub(crate) id: Option<Text>,
    pub(crate) is_sure: bool,
}

/// A file as it was at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reading {
    /// Whether it existed, and its digest and size.
    pub file: SnapshotFile,
    /// The job that keeps the contents. In a run of linked jobs, it need not be the first.
    pub job_id: String,
}

/// Two readings of a file, one after the other.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The step of the second.
    pub step: usize,
    /// The first.
    pub before: Reading,
    /// The second.
    pub after: Reading,
    /// How it is known.
    pub witness: Witness,
}

/// How a [`Change`] is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Witness {
    /// The recorder read the file before a call and after it.
    Recorder,
    /// The host gave both sides.
    Host,
    /// The file differed from when it was last seen. Anything may have changed it.
    Interval,
}

/// Whether a job changed a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileStatus {
    /// Its contents were seen to differ.
    SeenToChange,
    /// An edit of it succeeded, and nothing looked at it afterwards.
    Edited,
    /// The log does not tell.
    Unknown,
    /// Its edits failed, were denied or left it as it was.
    Unchanged,
}

impl Witness {
    /// In a few words.
    pub fn name(self) -> &'static str {
        match self {
            Self::Recorder => "read by the recorder",
            Self::Host => "as the host reported it",
            Self::Interval => "changed since it was last seen, by something that was not observed",
        }
    }
}

impl FileStatus {
    /// Whether it counts among the files changed.
    pub fn is_changed(self) -> bool {
        matches!(self, Self::SeenToChange | Self::Edited)
    }

    /// The answer to "changed?", in a few words.
    pub fn name(self) -> &'static str {
        match self {
            Self::SeenToChange => "yes, observed",
            Self::Edited => "yes, by the call",
            Self::Unknown => "not known",
            Self::Unchanged => "no",
        }
    }
}

impl Reading {
    /// Whether it is known that there was no such file.
    pub fn is_absent(&self) -> bool {
        !self.file.existed && self.file.hash.is_none() && self.file.skipped.is_none()
    }

    /// Whether there was a symbolic link, of which the log has no contents.
    pub fn is_link(&self) -> bool {
        self.file.skipped.as_deref() == Some(LINK)
    }

    /// A reading of the path itself, and not of what it led to.
    pub(crate) fn unfollowed(mut self) -> Self {
        if self.file.real_path.take().is_some() {
            (self.file.hash, self.file.size, self.file.skipped) = (None, None, Some(LINK.into()));
        }
        self
    }

    /// Whether the file differs between two readings, if that can be told.
    pub fn differs_from(&self, other: &Self) -> Option<bool> {
        let size = |it: &Self| {
            let is_known =
                it.file.hash.is_some() || it.file.skipped.as_deref() == Some("too-large");
            it.file.size.filter(|_| is_known)
        };
        match (self.file.hash, other.file.hash) {
            (Some(ours), Some(theirs)) => Some(ours != theirs),
            _ if self.is_link() || other.is_link() => Some(true),
            _ if self.is_absent() && other.is_absent() => Some(false),
            _ if self.is_absent() => size(other).map(|_| true),
            _ if other.is_absent() => size(self).map(|_| true),
            _ => (size(self)? != size(other)?).then_some(true),
        }
    }

    /// In words that hold no recorded text.
    pub fn in_words(&self) -> String {
        let size = words::count(self.file.size.unwrap_or(0), "byte");
        match (self.file.hash, self.file.skipped.as_deref()) {
            (Some(hash), _) => format!("{size}, SHA-256 {:.12}…", hash.to_string()),
            (None, Some("too-large")) => format!("{size}, too large to keep"),
            _ if self.is_link() => "a symbolic link".to_owned(),
            _ if self.is_absent() => "did not exist".to_owned(),
            _ => "could not be read".to_owned(),
        }
    }
}

impl TouchedFile {
    pub(crate) fn new(step: usize, place: String) -> Self {
        Self { step, place, ..Self::default() }
    }

    /// Whether the job changed it.
    pub fn status(&self) -> FileStatus {
        if self.seen_to_change {
            FileStatus::SeenToChange
        } else if self.sure_edits > 0 {
            FileStatus::Edited
        } else if self.is_in_doubt || self.may_differ_from_last() {
            FileStatus::Unknown
        } else {
            FileStatus::Unchanged
        }
    }

    /// Its first reading, even if an edit came before that.
    pub fn first_reading(&self) -> Option<&Reading> {
        self.first.as_ref()
    }

    /// What it was before the job touched it, if that is known.
    pub fn earlier(&self) -> Option<&Reading> {
        self.first.as_ref().filter(|_| !self.edited_first)
    }

    /// What it was after its last edit, if that is known.
    pub fn later(&self) -> Option<&Reading> {
        self.last.as_ref().filter(|_| !self.may_differ_from_last())
    }

    /// [`earlier`](Self::earlier), in words that hold no recorded text.
    pub fn before(&self) -> String {
        match self.earlier() {
            Some(reading) => reading.in_words(),
            None if self.was_read_late => "not known: read late, perhaps after the edit".into(),
            None if self.first.is_some() => "not known: first read after an edit".into(),
            None => "no snapshot".into(),
        }
    }

    /// [`later`](Self::later), in words that hold no recorded text.
    pub fn after(&self) -> String {
        self.later().map_or("not seen".into(), Reading::in_words)
    }

    /// How the editing calls on it turned out: `1 failed, 2 ok`. Empty if no call names it.
    pub fn edits(&self) -> String {
        let settled = self.outcomes.iter().map(|(name, count)| (*count, *name));
        let open = (self.open_edits as u64, "without a result");
        words::nonzero(settled.chain([open])).unwrap_or_default()
    }

    fn may_differ_from_last(&self) -> bool {
        !self.unseen.is_empty() || self.open_edits > 0 || self.awaits_tool
    }

    pub(crate) fn add_edit(&mut self, edit: Edit) {
        self.sure_edits += usize::from(edit.is_sure);
        self.unseen.push(edit);
    }

    /// Takes in a reading from before a call.
    pub(crate) fn read(&mut self, step: usize, now: Reading) {
        if self.first.is_none() {
            self.edited_first |= !self.unseen.is_empty();
            self.keep_unseen_edits();
            self.first = Some(now.clone());
        }
        let before = self.last.replace(now.clone());
        if let Some(before) = before.filter(|before| before.differs_from(&now) == Some(true)) {
            self.seen_to_change = true;
            self.changes.push(Change { step, before, after: now, witness: Witness::Interval });
        }
    }

    /// Takes in the readings from before and after a call. `is_own` picks out that call's edit
    /// among the unseen ones.
    pub(crate) fn compare(&mut self, change: Change, is_own: impl Fn(&Edit) -> bool) {
        if self.repeats(&change) {
            return;
        }
        let newer = self.unseen.iter().rev().take(MOST_SEARCHED).position(is_own);
        let later = self.unseen.split_off(self.unseen.len() - newer.unwrap_or(0));
        let own = newer.and_then(|_| self.unseen.pop());
        // With calls that overlap, this `before` may be older than the last `after`.
        if self.first.is_none() || change.witness == Witness::Host {
            self.read(change.step, change.before.clone());
        }
        self.unseen.extend(own);
        let before = self.last.replace(change.after.clone()).unwrap_or(change.before);
        let change = Change { before, ..change };
        let differs = change.before.differs_from(&change.after);
        if differs.is_some() {
            self.sure_edits -= self.unseen.drain(..).filter(|edit| edit.is_sure).count();
        } else {
            self.is_in_doubt |= self.outcomes.is_empty();
            self.keep_unseen_edits();
        }
        self.awaits_tool = false;
        self.seen_to_change |= differs == Some(true);
        self.changes.extend((differs != Some(false)).then_some(change));
        self.unseen.extend(later);
    }

    /// Whether the host reports the change that the recorder has just seen.
    fn repeats(&self, change: &Change) -> bool {
        let is_same = |ours: &Reading, theirs| ours.differs_from(theirs) == Some(false);
        let last = self.changes.last().filter(|last| last.witness == Witness::Recorder);
        last.filter(|_| change.witness == Witness::Host && self.unseen.is_empty()).is_some_and(
            |last| is_same(&last.before, &change.before) && is_same(&last.after, &change.after),
        )
    }

    /// Lets the edits so far stand, since no later reading can overrule them.
    fn keep_unseen_edits(&mut self) {
        self.is_in_doubt |= !self.unseen.is_empty();
        self.unseen.clear();
    }
}
