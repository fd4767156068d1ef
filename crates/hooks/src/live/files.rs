//! Looking at the files while the agent waits for a hook.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use evidence_agents::{Fields, Hook, Moment};
use evidence_bundle_format::{FileEffect, Reach};
use evidence_canonical_json::Document;
use evidence_worktree::{Change, Contents, Watcher};

/// What one look has found.
#[derive(Default)]
pub(super) struct Look {
    /// Each as a `file.change` step.
    pub(super) changes: Vec<Fields>,
    /// Why changes may be missing.
    pub(super) failure: Option<String>,
    pub(super) folder: Option<String>,
    pub(super) work_tree: Option<String>,
    pub(super) commit: Option<String>,
    /// Whether the hook's call only reads, so that nothing was looked at.
    pub(super) is_skipped: bool,
    /// The size of the hook's transcript, which may have grown by the time that it is read.
    pub(super) transcript_bytes: u64,
}

/// The agent's folder and its watcher, from the first hook after the session's start.
#[derive(Default)]
pub(super) struct Files(Option<(String, Watcher)>);

impl Files {
    pub(super) fn look_for(&mut self, hook: &Hook, state_folder: &Path) -> Look {
        let args = Document::parse(&*hook.args).ok().filter(|_| hook.moment.is_of_call());
        let effect = args.map(|args| FileEffect::of(&hook.tool, args.root(), false));
        let only_reads = effect.as_ref().is_some_and(|effect| effect.reach == Reach::ReadOnly);
        let is_first = self.0.is_none() && hook.moment != Moment::SessionStart;
        if is_first && let Some(folder) = &hook.folder {
            self.0 = Some((folder.clone(), Watcher::start(folder.as_ref(), state_folder)));
        }
        let is_idle = only_reads
            || matches!(
                hook.moment,
                Moment::SessionStart | Moment::AfterCalls | Moment::SubAgentStart
            );
        let mut look = if is_idle || is_first {
            Look { is_skipped: only_reads, ..self.describe() }
        } else {
            self.look()
        };
        if hook.moment == Moment::Prompt && hook.sub_agent.is_none() && !is_first {
            self.follow(hook, state_folder);
            look = Look { changes: look.changes, failure: look.failure, ..self.describe() };
        }
        if let (Moment::BeforeCall, Some((_, watcher)), Some(effect)) =
            (hook.moment, &mut self.0, effect)
        {
            let folder = Path::new(hook.folder.as_deref().unwrap_or_default());
            effect.edits.iter().for_each(|path| watcher.watch(&folder.join(&**path)));
        }
        let transcript = hook.transcript.as_ref().and_then(|path| std::fs::metadata(path).ok());
        Look { transcript_bytes: transcript.map_or(0, |file| file.len()), ..look }
    }

    /// Since the last prompt, the agent may have made a work tree or moved to another.
    fn follow(&mut self, hook: &Hook, state_folder: &Path) {
        let Some(((known, watcher), folder)) = self.0.as_ref().zip(hook.folder.as_ref()) else {
            return;
        };
        if known != folder || watcher.work_tree().is_none() {
            let new = Watcher::start(folder.as_ref(), state_folder);
            if new.work_tree().is_some_and(|root| Some(root) != watcher.work_tree()) {
                self.0 = Some((folder.clone(), new));
            }
        }
    }

    pub(super) fn look(&mut self) -> Look {
        match self.0.as_mut().map(|(_, watcher)| watcher.look()).transpose() {
            Ok(changes) => Look {
                changes: changes.into_iter().flatten().map(step).collect(),
                ..self.describe()
            },
            Err(error) => Look { failure: Some(error.to_string()), ..self.describe() },
        }
    }

    fn describe(&self) -> Look {
        let Some((folder, watcher)) = &self.0 else { return Look::default() };
        let work_tree = watcher.work_tree().map(|root| root.display().to_string());
        Look {
            folder: Some(folder.clone()),
            work_tree,
            commit: watcher.commit().map(Into::into),
            ..Look::default()
        }
    }
}

fn step(Change { path, before, after, .. }: Change) -> Fields {
    let add = |fields: Fields, (name, contents)| match contents {
        Contents::NoFile => fields.json(name, "null"),
        Contents::Bytes(bytes) => {
            fields.json(name, format_args!(r#"{{"base64":"{}"}}"#, BASE64_STANDARD.encode(bytes)))
        }
        Contents::Unknown => fields,
    };
    [("before", before), ("after", after)]
        .into_iter()
        .fold(Fields::of("file.change").text("path", &*path.to_string_lossy()), add)
}
