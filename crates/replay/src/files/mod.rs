//! Which files a job changed. Readings of a file decide that, and without them its calls do.

mod names;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use evidence_bundle_format::schema::{FileChange, Snapshot, ToolCall};
use evidence_bundle_format::{FileEffect, Reach};
use evidence_canonical_json::{Text, Value};

use crate::touched_file::Edit;
use crate::{Call, Change, FileStatus, Outcome, Reading, TouchedFile, Witness, words};

/// The arguments that a permission may give as its target, in order of likelihood.
const SUBJECT_ARGUMENTS: [&str; 6] = ["command", "cmd", "url", "path", "file_path", "query"];

/// The files of a job. Each has one name, which is the plain form of its first spelling.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Files {
    pub(crate) workspace: Option<Text>,
    pub(crate) by_name: BTreeMap<Text, TouchedFile>,
    names: HashMap<String, Text>,
    /// The paths that were last seen to lead to another file, and that file's name.
    links: HashMap<String, Text>,
    /// The files that have switched to changed (true) or back (false) since the summary last took
    /// these.
    pub(crate) flipped: Vec<(Text, bool)>,
    /// The files of which it is not known whether they changed.
    in_doubt: usize,
    /// The calls that could have changed files which they do not name.
    far_reaching: usize,
    pub(crate) open: HashMap<usize, OpenCall>,
    last_settled: Option<usize>,
    /// The calls that the newest event has ended.
    pub(crate) just_settled: Vec<(usize, OpenCall)>,
    pub(crate) step: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct OpenCall {
    id: Option<Text>,
    reach: Reach,
    edits: BTreeSet<Text>,
    /// Those of its edits whose outcome has been observed, so that its result adds nothing.
    seen: BTreeSet<Text>,
    /// The files that were snapshotted while it was open, each with whether it was the only call.
    watched: BTreeMap<Text, bool>,
    /// The start of its command or URL, which is compared with a permission's target.
    subject: Option<String>,
    edits_open_file: bool,
    is_denied: bool,
}

impl OpenCall {
    /// Tells the account's call what is known of its files.
    pub(crate) fn describe(&self, call: &mut Call) {
        call.reach = self.reach;
        let watched = self.watched.keys().filter(|_| self.reach != Reach::ReadOnly);
        let mut files = BTreeMap::from_iter(std::mem::take(&mut call.files));
        watched.for_each(|name| _ = files.entry(name.clone()).or_insert(false));
        files.extend(self.edits.iter().chain(&self.seen).map(|name| (name.clone(), true)));
        call.files = files.into_iter().collect();
    }

    fn reaches_far(&self) -> bool {
        matches!(self.reach, Reach::Unnamed | Reach::Anything) && !self.is_denied
    }
}

impl Files {
    pub(crate) fn may_have_changed_more(&self) -> bool {
        self.in_doubt > 0 || self.far_reaching > 0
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
            file.flips.push(self.step);
            self.flipped.push((name.clone(), after.is_changed()));
        }
    }

    pub(crate) fn call(&mut self, number: usize, call: ToolCall<'_>) {
        let (tool, args) = (call.name().unwrap_or_default(), call.args().stored());
        let effect = FileEffect::of_call(call);
        let call = OpenCall {
            id: call.tool_call_id(),
            reach: effect.reach,
            edits: effect.edits.iter().map(|path| self.name(path)).collect(),
            subject: SUBJECT_ARGUMENTS
                .into_iter()
                .find_map(|name| Some(words::brief(&args.field(name).as_str()?))),
            edits_open_file: FileEffect::edits_open_file(&tool, args),
            ..OpenCall::default()
        };
        self.count(&call, true);
        self.open.insert(number, call);
    }

    /// An open call may be changing files. This adds it to the counts that say so, or takes it out
    /// of them. A denied call is not counted.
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
                || call.subject.as_ref().is_some_and(|subject| *subject == words::brief(target))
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
        // If a snapshot was taken for the call, it has named the files that the arguments leave
        // out.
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
                    let is_sure = outcome == Outcome::Succeeded && !is_refused;
                    file.add_edit(Edit { call: number, id: call.id.clone(), is_sure });
                }
            });
        }
        self.last_settled = Some(number);
        if call.reach == Reach::Unnamed && !(is_unnamed && may_have_run) {
            call.reach = Reach::Named;
        }
        self.just_settled.push((number, call));
    }

    /// `calls` are the open calls that the snapshot may be for.
    pub(crate) fn snapshot(&mut self, snapshot: Snapshot<'_>, job_id: &str, calls: &[usize]) {
        for file in snapshot.files() {
            let Some(path) = file.path.clone() else { continue };
            if let &[call] = calls {
                self.learn_place(call, &path);
            }
            let (name, step) = (self.follow(&path, file.real_path.as_ref(), calls), self.step);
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

    /// `calls` are the open calls that the change may belong to.
    pub(crate) fn change(&mut self, event: FileChange<'_>, job_id: &str, calls: &[usize]) {
        let (id, step) = (event.tool_call_id(), self.step);
        let witness = if event.reported() { Witness::Host } else { Witness::Recorder };
        for (before, after) in event.before().into_iter().zip(event.after()) {
            let Some(path) = after.path.clone().or(before.path.clone()) else { continue };
            let [before, after] =
                [before, after].map(|file| Reading { file, job_id: job_id.into() });
            let mut change = Change { step, before, after, witness };
            if change.before.file.real_path != change.after.file.real_path {
                // The call changed a link itself, and not the file behind it.
                if let Some(target) = &change.before.file.real_path {
                    let (name, after) = (self.name(target), change.before.clone());
                    self.compare(&name, Change { after, ..change.clone() }, id.as_ref(), calls);
                }
                change.before = change.before.unfollowed();
                change.after = change.after.unfollowed();
            }
            let name = match witness {
                Witness::Host => self.name(&path),
                _ => self.follow(&path, change.after.file.real_path.as_ref(), calls),
            };
            self.compare(&name, change, id.as_ref(), calls);
        }
    }

    /// `id` is that of the change's call, if the log has it.
    fn compare(&mut self, name: &Text, change: Change, id: Option<&Text>, calls: &[usize]) {
        let is_reported = change.witness == Witness::Host;
        // The recorder goes on watching a file until each call that it may be for has ended.
        let is_seen = |call: &OpenCall| {
            call.edits.contains(name) && (is_reported || call.watched.contains_key(name))
        };
        let open = calls.iter().filter(|call| self.open.get(call).is_some_and(is_seen));
        let open: Vec<_> = open.take(if is_reported { 1 } else { usize::MAX }).collect();
        for call in &open {
            let Some(call) = self.open.get_mut(call) else { continue };
            call.seen.extend(call.edits.take(name));
            let counted = usize::from(!call.is_denied);
            self.update(name, |it| it.open_edits = it.open_edits.saturating_sub(counted));
        }
        // A host may report at any time, but the recorder looks as soon as a call has ended.
        let last_settled = self.last_settled;
        let is_own = |edit: &Edit| {
            open.is_empty()
                && id.is_none_or(|id| edit.id.as_ref() == Some(id))
                && (is_reported || Some(edit.call) == last_settled)
        };
        self.update(name, |file| file.compare(change, is_own));
    }
}
