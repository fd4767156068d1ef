//! Which files a job changed: by what was observed, and else by its calls.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use evidence_bundle_format::schema::{FileChange, Snapshot, ToolCall};
use evidence_bundle_format::{FileEffect, Reach, is_absolute_path, is_windows_path, placed_path};
use evidence_canonical_json::{Text, Value};

use crate::{Change, FileStatus, Outcome, Reading, TouchedFile, Witness, words};

/// The files of a job. Each has one name, which is the plain form of its first spelling.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Files {
    pub(crate) workspace: Option<Text>,
    pub(crate) by_name: BTreeMap<Text, TouchedFile>,
    names: HashMap<String, Text>,
    /// The files that have come to count as changed, or ceased to, since this was last emptied.
    pub(crate) news: Vec<(Text, bool)>,
    /// The files of which it is not known whether they changed.
    in_doubt: usize,
    /// The calls that could have changed files which they do not name.
    far_reaching: usize,
    open: HashMap<usize, OpenCall>,
    /// The call that was settled last, and its id.
    last_settled: Option<(usize, Option<Text>)>,
    pub(crate) step: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct OpenCall {
    id: Option<Text>,
    reach: Reach,
    edits: BTreeSet<Text>,
    /// Those of its edits whose outcome has been observed, so that its result adds nothing.
    seen: BTreeSet<Text>,
    /// The files that were snapshotted while it was open, each with whether it was the only call.
    watched: BTreeMap<Text, bool>,
    /// The start of its command, to know a permission's target by.
    command: Option<String>,
    edits_open_file: bool,
    is_denied: bool,
}

impl OpenCall {
    fn reaches_far(&self) -> bool {
        matches!(self.reach, Reach::Unnamed | Reach::Anything) && !self.is_denied
    }
}

impl Files {
    pub(crate) fn may_have_changed_more(&self) -> bool {
        self.in_doubt > 0 || self.far_reaching > 0
    }

    /// The name of the file that a path spells, if the job has touched it.
    pub(crate) fn find(&self, path: &str) -> Option<&Text> {
        self.names.get(&key(&placed_path(path, self.workspace.as_deref())))
    }

    fn name(&mut self, path: &Text) -> Text {
        let place = placed_path(path, self.workspace.as_deref());
        let name = self.names.entry(key(&place)).or_insert_with(|| {
            let is_windows = is_windows_path(&place) && !is_absolute_path(path);
            let plain = placed_path(
                &if is_windows { path.replace('\\', "/") } else { path.to_string() },
                None,
            );
            if plain == **path { path.clone() } else { plain.into() }
        });
        self.by_name.entry(name.clone()).or_insert_with(|| TouchedFile::new(self.step, place));
        name.clone()
    }

    /// Changes what is known of a file, and keeps the counts in step.
    fn update(&mut self, name: &Text, change: impl FnOnce(&mut TouchedFile)) {
        let Some(file) = self.by_name.get_mut(name) else { return };
        let before = file.status();
        change(file);
        let after = file.status();
        self.in_doubt += usize::from(after == FileStatus::Unknown);
        self.in_doubt -= usize::from(before == FileStatus::Unknown);
        if before.is_changed() != after.is_changed() {
            file.turns.push(self.step);
            self.news.push((name.clone(), after.is_changed()));
        }
    }

    pub(crate) fn call(&mut self, number: usize, call: ToolCall<'_>) {
        let (tool, args) = (call.name().unwrap_or_default(), call.args().stored());
        let effect = FileEffect::of(&tool, args, call.args().is_clipped());
        let call = OpenCall {
            id: call.tool_call_id(),
            reach: effect.reach,
            edits: effect.edits.iter().map(|path| self.name(path)).collect(),
            command: args.field("command").as_str().map(|command| words::brief(&command)),
            edits_open_file: FileEffect::edits_open_file(&tool, args),
            ..OpenCall::default()
        };
        self.count(&call, true);
        self.open.insert(number, call);
    }

    /// Adds an open call to the doubts, or takes it out. A denied call raises none.
    fn count(&mut self, call: &OpenCall, is_open: bool) {
        let moved = |count: usize| if is_open { count + 1 } else { count.saturating_sub(1) };
        if call.reaches_far() {
            self.far_reaching = moved(self.far_reaching);
        }
        for name in call.edits.iter().filter(|_| !call.is_denied) {
            self.update(name, |file| file.open_edits = moved(file.open_edits));
        }
    }

    fn revise(&mut self, number: usize, revise: impl FnOnce(&mut OpenCall)) {
        let Some(mut call) = self.open.remove(&number) else { return };
        self.count(&call, false);
        revise(&mut call);
        self.count(&call, true);
        self.open.insert(number, call);
    }

    /// Whether a permission's target can be that of this call.
    pub(crate) fn concerns(&self, number: usize, target: &str) -> bool {
        self.open.get(&number).is_some_and(|call| {
            self.find(target).is_some_and(|name| call.edits.contains(name))
                || call.command.as_ref().is_some_and(|command| *command == words::brief(target))
        })
    }

    pub(crate) fn decide(&mut self, number: usize, is_denied: bool) {
        if self.open.get(&number).is_some_and(|call| call.is_denied != is_denied) {
            self.revise(number, |call| call.is_denied = is_denied);
        }
    }

    /// Ends a call. `result` is its text, if that is surely this call's.
    pub(crate) fn settle(&mut self, number: usize, outcome: Outcome, result: Option<Value<'_>>) {
        let Some(mut call) = self.open.remove(&number) else { return };
        self.count(&call, false);
        let failed = outcome == Outcome::Failed;
        let result = result.filter(|_| call.edits_open_file || !call.edits.is_empty());
        let result = result.and_then(Value::as_str);
        let result = result.as_deref();
        if call.edits_open_file
            && let Some(path) = result.and_then(FileEffect::file_in_window)
        {
            call.edits.insert(self.name(&path));
        }
        let may_have_run = !failed || (call.reach == Reach::Anything && !call.is_denied);
        // A snapshot names the files that the arguments do not, and those carry the doubt.
        let is_unnamed = call.reach == Reach::Unnamed && !call.watched.values().any(|own| *own);
        let reaches_far = is_unnamed || call.reach == Reach::Anything;
        self.far_reaching += usize::from(reaches_far && may_have_run);
        if !may_have_run || call.reach == Reach::ReadOnly {
            for (name, _) in call.watched.iter().filter(|(_, is_own)| **is_own) {
                self.update(name, |file| file.awaits_tool = false);
            }
        }
        // A result without an error does not show that a denial held, nor that the edit was made.
        let is_refused = call.is_denied || result.is_some_and(FileEffect::sounds_refused);
        let word = match outcome {
            _ if call.is_denied => "denied",
            Outcome::Succeeded if is_refused => "refused, by its result",
            _ => outcome.name(),
        };
        for name in &call.seen {
            self.update(name, |file| *file.outcomes.entry(word).or_default() += 1);
        }
        for name in &call.edits {
            self.update(name, |file| {
                *file.outcomes.entry(word).or_default() += 1;
                file.awaits_tool = false;
                if !failed {
                    file.add_edit(number, outcome == Outcome::Succeeded && !is_refused);
                }
            });
        }
        self.last_settled = Some((number, call.id));
    }

    /// `calls` are the open calls that the snapshot may be for.
    pub(crate) fn snapshot(&mut self, snapshot: Snapshot<'_>, job_id: &str, calls: &[usize]) {
        for file in snapshot.files() {
            let Some(path) = file.path.clone() else { continue };
            if let &[call] = calls {
                self.learn_place(call, &path);
            }
            let (name, step) = (self.name(&path), self.step);
            self.update(&name, |touched| {
                if snapshot.read_late() {
                    touched.was_read_late = true;
                    touched.edited_first |= touched.first_reading().is_none();
                } else {
                    touched.read(step, Reading { file, job_id: job_id.to_owned() });
                }
                touched.awaits_tool = true;
            });
            for number in calls {
                let call = self.open.get_mut(number);
                if let Some(call) = call.filter(|it| calls.len() == 1 || it.edits.contains(&name)) {
                    call.watched.insert(name.clone(), calls.len() == 1);
                }
            }
        }
    }

    /// A call may name `~/notes` or, with no workspace, `notes`. Its snapshot says where that is.
    fn learn_place(&mut self, call: usize, path: &str) {
        let place = placed_path(path, self.workspace.as_deref());
        let edits = self.open.get(&call).into_iter().flat_map(|call| &call.edits);
        let mut unplaced = edits.take(8).filter(|name| {
            self.by_name.get(*name).is_some_and(|file| {
                let end = file.place.strip_prefix("~/").unwrap_or(&file.place);
                place.strip_suffix(end).is_some_and(|start| start.ends_with('/'))
                    && !file.place.starts_with('/')
            })
        });
        if let (Some(name), None) = (unplaced.next().cloned(), self.find(path)) {
            self.names.insert(key(&place), name.clone());
            if name.starts_with("~/") {
                self.update(&name, |file| file.place = place);
            }
        }
    }

    /// `calls` are the open calls that the change may belong to.
    pub(crate) fn change(&mut self, change: FileChange<'_>, job_id: &str, calls: &[usize]) {
        let (id, step) = (change.tool_call_id(), self.step);
        let witness = if change.reported() { Witness::Host } else { Witness::Recorder };
        let just_settled =
            self.last_settled.clone().filter(|(_, last)| id.is_none() || *last == id);
        for (before, after) in change.before().into_iter().zip(change.after()) {
            let Some(path) = after.path.as_ref().or(before.path.as_ref()) else { continue };
            let name = self.name(path);
            // The recorder goes on watching a file until each call that it may be for has ended.
            let is_seen = |call: &OpenCall| {
                let is_watched = call.watched.contains_key(&name);
                call.edits.contains(&name) && (change.reported() || is_watched)
            };
            let open = calls.iter().filter(|call| self.open.get(call).is_some_and(is_seen));
            let open: Vec<_> = open.take(if change.reported() { 1 } else { usize::MAX }).collect();
            for call in &open {
                let Some(call) = self.open.get_mut(call) else { continue };
                call.seen.extend(call.edits.take(&name));
                let counted = usize::from(!call.is_denied);
                self.update(&name, |it| it.open_edits = it.open_edits.saturating_sub(counted));
            }
            let [before, after] =
                [before, after].map(|file| Reading { file, job_id: job_id.into() });
            self.update(&name, |file| {
                let newest = file.unseen.last().map(|(call, _)| *call);
                let is_own =
                    change.reported() || newest == just_settled.as_ref().map(|(call, _)| *call);
                file.compare(Change { step, before, after, witness }, is_own && open.is_empty());
            });
        }
    }
}

/// What is the same for every spelling of a plain path.
fn key(place: &str) -> String {
    if is_windows_path(place) { place.to_lowercase() } else { place.to_owned() }
}
