//! Where a string stands: what its name says about it, and whether it is run.

use evidence_bundle_format::{is_command_argument, runs_commands};
use evidence_canonical_json::{Kind, Value};

use crate::judge::names;
use crate::reveal;
use crate::role::Role;
use crate::word_list::WordList;

/// Arguments that hold what is typed.
const TYPED: WordList = WordList::new("text input chars keys keystrokes stdin data value answer");
/// How deep in a call's arguments a command is looked for, to make room for it.
const COMMAND_DEPTH: usize = 8;

/// What a string is for.
#[derive(Clone, Copy, PartialEq, Default)]
pub(crate) enum Purpose {
    /// It is not among a call's arguments.
    #[default]
    Data,
    /// It may be code that is written now and run later.
    Argument,
    Command,
    /// It is one item of a command that is given as a list.
    Word,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Place<'a> {
    pub(crate) role: Role<'a>,
    pub(crate) purpose: Purpose,
    /// It is an id or a path, in which a random word is no sign of a secret.
    pub(crate) is_id: bool,
    pub(crate) is_typed: bool,
    in_shell: bool,
    /// The tool runs commands, and no name shows which of these members holds one.
    runs_members: bool,
}

impl Place<'_> {
    /// The place of `args`, which are all the arguments of a call to `tool`.
    pub(crate) fn arguments(tool: &str, args: Value<'_>) -> Self {
        let in_shell = runs_commands(tool);
        let is_command = |name: &str| is_command_argument(name) || TYPED.has(name.as_bytes());
        let runs_members = in_shell
            && !args.members().any(|(key, _)| key.as_str().is_some_and(|name| is_command(&name)));
        let purpose = if in_shell { Purpose::Command } else { Purpose::Argument };
        let role = if reveal::names_store(tool.as_bytes()) { Role::ForStore } else { Role::Plain };
        Self { role, purpose, in_shell, runs_members, is_typed: true, is_id: false }
    }

    pub(crate) fn id() -> Self {
        Self { is_id: true, ..Self::default() }
    }

    /// The place of a member that has this name, or of an item.
    pub(crate) fn child<'b>(self, name: Option<&str>, role: Role<'b>) -> Place<'b> {
        let is_typed = name.map_or(self.is_typed, |name| TYPED.has(name.as_bytes()));
        let is_id = name.map_or(self.is_id, |name| names::is_id(name.as_bytes()));
        let purpose = match name {
            _ if self.purpose == Purpose::Data => Purpose::Data,
            Some(name) if is_command_argument(name) || (self.in_shell && is_typed) => {
                Purpose::Command
            }
            Some(_) if self.runs_members && matches!(role, Role::Plain) && !is_id => {
                Purpose::Command
            }
            None if self.is_run() => Purpose::Word,
            _ => Purpose::Argument,
        };
        Place { role, purpose, is_id, is_typed, in_shell: self.in_shell, runs_members: false }
    }

    pub(crate) fn is_run(self) -> bool {
        matches!(self.purpose, Purpose::Command | Purpose::Word)
    }

    /// Reports each command in `value`, which stands here.
    pub(crate) fn commands<'v>(self, value: Value<'v>, found: &mut impl FnMut(Value<'v>)) {
        self.commands_within(value, COMMAND_DEPTH, found);
    }

    fn commands_within<'v>(
        self,
        value: Value<'v>,
        depth: usize,
        found: &mut impl FnMut(Value<'v>),
    ) {
        if value.kind() == Kind::String && self.is_run() {
            found(value);
        }
        if depth == 0 || self.purpose == Purpose::Data {
            return;
        }
        for (key, child) in children(value) {
            let name = key.and_then(Value::as_str);
            self.child(name.as_deref(), Role::Plain).commands_within(child, depth - 1, found);
        }
    }
}

/// The members of an object with their keys, or the items of an array.
pub(crate) fn children(parent: Value<'_>) -> impl Iterator<Item = (Option<Value<'_>>, Value<'_>)> {
    let members = parent.members().map(|(key, value)| (Some(key), value));
    members.chain(parent.items().map(|item| (None, item)))
}
