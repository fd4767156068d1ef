//! What the place of a JSON value says about it: its key, its parent and its neighbours.

use evidence_bundle_format::PathArgument;
use evidence_canonical_json::{Kind, Value};

use crate::judge::names::{self, Hint};
use crate::judge::values;
use crate::reveal::{self, Reveals};
use crate::rules::commands::Command;
use crate::rules::nested;
use crate::secret::Secret;
use crate::word_list::WordList;

/// The private members of a JSON Web Key.
const JWK_PRIVATE: WordList = WordList::new("d p q dp dq qi k");
/// How tools that fill in forms name the field that they type into.
const FIELDS: WordList = WordList::new("selector field element label locator placeholder target");
/// Arguments that hold what is written to a file.
const WRITTEN: WordList = WordList::new(
    "content contents text file_text data new_str new_string old_str old_string edits",
);
/// Strings longer than this are not names, flags or programs.
const MAX_NAME_BYTES: usize = 256;
/// A form's question can be a paragraph.
const MAX_LABEL_BYTES: usize = 4096;
/// A table's later columns are not told apart.
const MAX_COLUMNS: usize = 256;

/// What is known about a value before reading it.
#[derive(Clone, Copy, Default)]
pub(crate) enum Role<'a> {
    #[default]
    Plain,
    /// Its name suggests a secret.
    Named(Hint),
    /// It is a secret from this byte on, whatever it looks like.
    SecretFrom(usize),
    /// It is the `args` beside this `command`.
    ArgumentsOf(Value<'a>),
    /// It is written to a key file.
    Written,
    /// It is all the arguments of a tool that keeps secrets.
    ForStore,
    /// It is a row, or a list of rows, under these headings.
    Row(Value<'a>),
}

impl Role<'_> {
    /// The secrets in a string that has this role.
    pub(crate) fn find(self, text: &[u8], found: &mut Vec<Secret>) {
        let mut mask = |range| found.push(Secret::guessable(range));
        match self {
            Self::Plain | Self::ForStore | Self::ArgumentsOf(_) | Self::Row(_) => {}
            Self::Written => Reveals::Surely.find(text, mask),
            Self::Named(hint) => values::secrets_in(text, hint, mask),
            Self::SecretFrom(start) => mask(start..text.len()),
        }
    }

    pub(crate) fn hides_number(self, digits: &str) -> bool {
        match self {
            Self::Named(Hint::Sure) | Self::SecretFrom(_) => true,
            Self::Named(Hint::Pin) => digits.len() >= 4,
            // A count or an index is shorter.
            Self::Named(hint) => hint > Hint::Weak && digits.len() >= 6,
            _ => false,
        }
    }

    /// The role of a container that is stored as its text, where its strings cannot be told apart.
    pub(crate) fn flattened(self) -> Self {
        match self {
            Self::Named(Hint::Vague | Hint::Weak) => Self::Plain,
            Self::Named(_) | Self::SecretFrom(_) => Self::SecretFrom(0),
            _ => Self::Plain,
        }
    }

    fn named(name: &[u8]) -> Option<Self> {
        names::hint(name).map(Self::Named)
    }
}

/// Gives the children of one container their roles, in order.
pub(crate) struct Siblings<'a> {
    parent: Value<'a>,
    inherited: Role<'a>,
    /// What a record's `name` says about its `value`, or one item about the next.
    labelled: Option<Role<'a>>,
    program: Option<Value<'a>>,
    is_jwk: bool,
    is_manifest: bool,
    is_key_file: bool,
    /// The headings of the table that this is, or of which this is a row.
    headings: Option<Value<'a>>,
    /// How many items have been read.
    items: usize,
    command: Command,
}

impl<'a> Siblings<'a> {
    pub(crate) fn of(parent: Value<'a>, inherited: Role<'a>) -> Self {
        let (mut labelled, mut program, mut is_jwk, mut is_manifest) = (None, None, false, false);
        let (mut is_key_file, mut headings) = (false, None);
        for (key, value) in parent.members() {
            if value.kind() == Kind::Array
                && ["columns", "headers"].iter().any(|name| key.is_str(name))
            {
                headings = Some(value);
            }
            let Some(key) = short_text(key) else { continue };
            if is_password_field(&key, value) {
                labelled = Some(Role::Named(Hint::Sure));
            }
            let Some(text) = short_text(value) else { continue };
            match &*key {
                "kty" => is_jwk = true,
                "kind" => is_manifest = text == "Secret",
                "command" | "program" => program = Some(value),
                key if labelled.is_none()
                    && [&nested::LABELS, &FIELDS]
                        .iter()
                        .any(|list| list.has_last_word_of(key.as_bytes())) =>
                {
                    labelled = Role::named(text.as_bytes());
                }
                key if PathArgument::named(key).is_some() => {
                    is_key_file |= reveal::is_key_file(text.as_bytes());
                }
                _ => {}
            }
        }
        let mut command = Command::default();
        let inherited = match inherited {
            Role::ArgumentsOf(program) => {
                command.read(short_text(program).unwrap_or_default().as_bytes());
                Role::Plain
            }
            Role::Row(outer) => {
                headings = Some(outer).filter(|_| parent.kind() == Kind::Array);
                Role::Plain
            }
            Role::ForStore => {
                labelled = labelled
                    .or(Some(Role::Named(Hint::Likely)))
                    .filter(|_| parent.kind() == Kind::Object);
                Role::Plain
            }
            role => role,
        };
        Self {
            parent,
            inherited,
            labelled,
            program,
            is_jwk,
            is_manifest,
            is_key_file,
            headings,
            items: 0,
            command,
        }
    }

    /// The role of the next child, which has a key if the parent is an object.
    pub(crate) fn role_of(&mut self, key: Option<Value<'_>>, value: Value<'_>) -> Role<'a> {
        match key {
            Some(key) => self.member(key, value),
            None => self.item(value),
        }
    }

    fn member(&self, key: Value<'_>, value: Value<'_>) -> Role<'a> {
        let text = key.as_str().unwrap_or_default();
        let name = text.as_bytes();
        if let (Some(program), Role::Plain, b"args" | b"arguments") =
            (self.program, self.inherited, name)
        {
            return Role::ArgumentsOf(program);
        }
        let is_data = self.is_manifest && matches!(name, b"data" | b"stringData");
        if is_data || (self.is_jwk && JWK_PRIVATE.has(name)) {
            return Role::SecretFrom(0);
        }
        match self.headings {
            Some(headings) if matches!(name, b"rows" | b"values" | b"data") => {
                return Role::Row(headings);
            }
            _ if self.is_key_file && WRITTEN.has(name) => return Role::Written,
            _ => {}
        }
        let labelled =
            self.labelled.filter(|_| nested::CONTENTS.has_last_word_of(name) || name == b"text");
        let repeats =
            || short_text(value).is_some_and(|text| values::repeats(name, text.as_bytes()));
        match (self.inherited, labelled.or_else(|| Role::named(name))) {
            (Role::SecretFrom(_), _) => self.inherited,
            (_, Some(_)) if repeats() => Role::Plain,
            (Role::Named(outer), Some(Role::Named(inner))) => Role::Named(outer.max(inner)),
            (_, Some(role)) => role,
            (Role::Named(Hint::Vague | Hint::Weak), None) => Role::Plain,
            (Role::Named(_), None) if names::is_about(name) => Role::Plain,
            (inherited, None) => inherited,
        }
    }

    fn item(&mut self, value: Value<'_>) -> Role<'a> {
        self.items += 1;
        if let Some(headings) = self.headings {
            let heading = headings
                .items()
                .take(MAX_COLUMNS)
                .nth(self.items - 1)
                .map(|it| it.get("name").unwrap_or(it));
            let named = || Role::named(short_text(heading?)?.as_bytes());
            return if value.kind() == Kind::Array {
                Role::Row(headings)
            } else {
                named().unwrap_or_default()
            };
        }
        let labelled = self.labelled.take();
        if !matches!(value.kind(), Kind::String | Kind::Number) {
            return labelled.unwrap_or(self.inherited);
        }
        let text = value.as_str().unwrap_or(value.source().into());
        let word = text.as_bytes();
        if let Some(start) = self.command.read(word) {
            return Role::SecretFrom(start);
        }
        let is_flag = word.starts_with(b"-");
        let is_name =
            word.len() <= MAX_NAME_BYTES && !word.iter().any(|byte| b" =:/".contains(byte));
        if is_name && (labelled.is_none() || is_flag) {
            let is_pair = self.parent.items().nth(2).is_none();
            self.labelled = Role::named(word).map(|role| match role {
                // In a list of field names, the one after `password` is no secret.
                Role::Named(Hint::Sure) if !is_flag && !is_pair => Role::Named(Hint::Likely),
                role => role,
            });
        }
        labelled.filter(|_| !word.starts_with(b"--")).unwrap_or(self.inherited)
    }
}

/// Whether the arguments of a call name a password field.
pub(crate) fn selects_password(args: Value<'_>) -> bool {
    args.members()
        .any(|(key, value)| short_text(key).is_some_and(|key| is_password_field(&key, value)))
}

/// The role of the answer to a call that has these arguments.
pub(crate) fn of_answer(args: Value<'_>) -> Role<'static> {
    let asks = |name| {
        args.get(name).and_then(Value::as_str).is_some_and(|text| {
            text.len() <= MAX_LABEL_BYTES && names::asks_for_secret(text.as_bytes())
        })
    };
    if ["question", "message", "prompt"].into_iter().any(asks) {
        Role::Named(Hint::Likely)
    } else {
        Role::Plain
    }
}

fn is_password_field(key: &str, value: Value<'_>) -> bool {
    FIELDS.has_last_word_of(key.as_bytes())
        && value.source().len() <= MAX_LABEL_BYTES
        && value.as_str().is_some_and(|text| names::asks_for_secret(text.as_bytes()))
}

pub(crate) fn short_text(value: Value<'_>) -> Option<std::borrow::Cow<'_, str>> {
    (value.source().len() <= MAX_NAME_BYTES).then(|| value.as_str()).flatten()
}
