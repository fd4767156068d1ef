//! Which call changed which file.

use std::collections::{BTreeSet, HashMap};

use evidence_bundle_format::placed_path;
use evidence_canonical_json::Text;

use crate::{Account, Call, FileStatus, Outcome, TouchedFile, Witness};

/// A change to one file that the log shows, or leaves open.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileEdit {
    /// The file's plain path, which is absolute unless the job has no workspace.
    pub place: String,
    /// The call that made it, as an index of [`Account::calls`], if the log tells.
    pub call: Option<usize>,
    /// The step of that call, or else the one that shows the change.
    pub step: usize,
    /// How well it is known.
    pub proof: Proof,
}

/// How well a [`FileEdit`] is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proof {
    /// The file may have changed, or something other than the job may have changed it.
    Possible,
    /// An edit of it was asked for, and nothing shows that it came to nothing.
    Called,
    /// It was seen to differ.
    Observed,
}

impl Account {
    /// Each change to a file that was seen, asked for or cannot be ruled out, with its call. A file
    /// that was reached through a link is there under both paths. What a call may have done to files
    /// that the log never names is in its [`reach`](Call::reach).
    pub fn edits(&self) -> Vec<FileEdit> {
        let (mut edits, mut callers) = (Vec::new(), HashMap::<&Text, BTreeSet<usize>>::new());
        for (number, call) in self.calls.iter().enumerate() {
            for (path, is_named) in &call.files {
                let (name, file) = self.file(path).unzip();
                let Some(proof) = proof_by_call(call, *is_named, file) else { continue };
                let spelt = placed_path(path, self.workspace());
                let place = file.map(|file| file.place.clone()).filter(|place| *place != spelt);
                edits.extend(place.into_iter().chain([spelt]).map(|place| FileEdit {
                    place,
                    call: Some(number),
                    step: call.step,
                    proof,
                }));
                name.into_iter()
                    .for_each(|name| _ = callers.entry(name).or_default().insert(number));
            }
        }
        for (name, file) in self.files() {
            self.add_changes(file, callers.remove(name).unwrap_or_default(), &mut edits);
        }
        edits
    }

    /// Adds the file's changes. One that names no call is credited to the newest of the file's
    /// `callers` that has no change yet.
    fn add_changes(
        &self,
        file: &TouchedFile,
        mut callers: BTreeSet<usize>,
        edits: &mut Vec<FileEdit>,
    ) {
        let mut add = |call: Option<usize>, step, proof| {
            let step = call.map_or(step, |call| self.calls[call].step);
            edits.push(FileEdit { place: file.place.clone(), call, step, proof });
        };
        if callers.is_empty() && file.changes.is_empty() && file.status() != FileStatus::Unchanged {
            add(None, file.step, Proof::Possible);
        }
        let authors = file.changes.iter().map(|change| {
            self.authors.get(&change.step).copied().filter(|_| change.witness != Witness::Interval)
        });
        authors.clone().flatten().for_each(|author| _ = callers.remove(&author));
        for (change, author) in file.changes.iter().zip(authors) {
            let made = self.calls.partition_point(|call| call.step < change.step);
            let author = author.or_else(|| {
                let caller = *callers.range(..made).next_back()?;
                callers.take(&caller)
            });
            let is_seen = change.before.differs_from(&change.after) == Some(true)
                && change.witness != Witness::Interval;
            add(author, change.step, if is_seen { Proof::Observed } else { Proof::Possible });
        }
    }
}

/// How well the call alone shows a change to a file that it names, or that was read for it.
fn proof_by_call(call: &Call, is_named: bool, file: Option<&TouchedFile>) -> Option<Proof> {
    let is_unchanged = file.is_some_and(|file| file.status() == FileStatus::Unchanged);
    match call.outcome {
        // A denied call is listed, unlike other failed ones, so that the attempt can be counted.
        _ if is_named && call.was_stopped() => Some(Proof::Called),
        Outcome::Failed if is_named && !call.runs_programs() => None,
        Outcome::Succeeded | Outcome::Failed if is_unchanged => None,
        Outcome::Succeeded | Outcome::Unanswered | Outcome::Unknown if is_named => {
            Some(Proof::Called)
        }
        _ => Some(Proof::Possible),
    }
}
