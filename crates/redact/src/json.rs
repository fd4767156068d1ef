//! Redacts a JSON value and fits it into a size, keeping its structure.

use std::borrow::Cow;
use std::collections::HashSet;

use evidence_bundle_format::mask;
use evidence_canonical_json::{Canonical, Document, Kind, UNHASHED_KEY, Value};

use crate::redactor::{MAX_ESCAPE_BYTES, Redactor};
use crate::role::{Role, Siblings};

/// Containers nest no deeper than this. What is deeper is stored as its text.
const MAX_DEPTH: usize = 64;
/// The budget of a value that is written whole.
const UNLIMITED: usize = usize::MAX;
/// The smallest value, `""`, `[]` or `{}`.
const EMPTY: usize = 2;
/// An object drops members rather than cut their values shorter than this.
const MEMBER_SHARE: usize = 24;
/// The same for an array. A few whole items say more than the start of each of many.
const ITEM_SHARE: usize = 256;
/// Room for the `#2` that keeps a changed key unique.
const SUFFIX_BYTES: usize = 8;

/// A JSON value with its secrets masked, within a size limit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RedactedJson {
    json: String,
    clipped: bool,
    guessable: bool,
}

impl RedactedJson {
    /// Compact JSON, with canonical strings and numbers, and keys in the order written.
    pub fn as_json(&self) -> &str {
        &self.json
    }

    /// Whether any string, key, array or object was cut short.
    pub fn clipped(&self) -> bool {
        self.clipped
    }

    /// As [`Redacted::guessable`](crate::Redacted::guessable).
    pub fn guessable(&self) -> bool {
        self.guessable
    }
}

impl Redactor {
    /// Masks the secrets in a JSON value, then clips its longest parts until it fits `max_bytes`.
    ///
    /// Besides what [`text`](Self::text) finds in each string and key, this masks values under
    /// telling keys, in `name`/`value` records, in header pairs and after flags in a list.
    ///
    /// So that all of the result is hashed and any reader can parse it, `__proto__` is renamed, an
    /// integer that a double cannot hold becomes a string, and so does what is nested more than 64
    /// deep. A changed key that would repeat another gets a suffix such as `#2`. No JSON is shorter
    /// than `""`, so a `max_bytes` below 2 counts as 2.
    pub fn json(&self, value: Value<'_>, max_bytes: usize) -> RedactedJson {
        let write = |budget| {
            let mut writer = Writer { redactor: self, clipped: false, guessable: false };
            let mut json = String::with_capacity(value.source().len().min(max_bytes));
            writer.value(value, Role::Plain, 0, budget, &mut json);
            RedactedJson { json, clipped: writer.clipped, guessable: writer.guessable }
        };
        // Budgets are shared out by the size of the source, which masks and spacing distort. So
        // whatever might fit is first tried whole.
        let whole = (value.source().len() / 2 <= max_bytes).then(|| write(UNLIMITED));
        whole
            .filter(|whole| whole.json.len() <= max_bytes)
            .unwrap_or_else(|| write(max_bytes.max(EMPTY)))
    }
}

struct Writer<'r> {
    redactor: &'r Redactor,
    clipped: bool,
    guessable: bool,
}

/// An item or a member that will be written.
struct Child<'a> {
    /// As JSON. Empty for an item.
    key: String,
    renamed: bool,
    value: Value<'a>,
    role: Role<'a>,
}

impl Writer<'_> {
    /// Appends at most `budget` bytes, which is at least [`EMPTY`].
    fn value(
        &mut self,
        value: Value<'_>,
        role: Role<'_>,
        depth: usize,
        budget: usize,
        out: &mut String,
    ) {
        match value.kind() {
            Kind::Array | Kind::Object if depth < MAX_DEPTH => {
                self.container(value, role, depth, budget, out);
            }
            Kind::Array | Kind::Object => {
                self.text(value.source(), None, role.flattened(), budget, out);
            }
            Kind::String => {
                self.text(&self.start_of(value, budget), Some(value), role, budget, out);
            }
            Kind::Number | Kind::Bool | Kind::Null => self.scalar(value, role, budget, out),
        }
    }

    fn scalar(&mut self, value: Value<'_>, role: Role<'_>, budget: usize, out: &mut String) {
        let (start, source) = (out.len(), value.source());
        value.write_canonical(out);
        let is_number = value.kind() == Kind::Number;
        let is_integer = is_number && !source.contains(['.', 'e', 'E']);
        let loses_digits = is_integer && source != "-0" && out[start..] != *source;
        let is_secret = is_number
            && (role.hides_number(source) || self.redactor.finds_custom(source.as_bytes()));
        if is_secret || loses_digits || out.len() - start > budget {
            out.truncate(start);
            self.guessable |= is_secret;
            self.text(if is_secret { mask::PLAIN } else { source }, None, Role::Plain, budget, out);
        }
    }

    /// The text of a string, or of a huge one as much as is read to fill `budget`.
    fn start_of<'a>(&self, string: Value<'a>, budget: usize) -> Cow<'a, str> {
        let source = string.source();
        let start = (source.len() > budget).then(|| {
            let cut =
                self.redactor.max_read(budget).saturating_add(2).saturating_mul(MAX_ESCAPE_BYTES);
            // A cut inside an escape does not parse, so try the next few places.
            (cut..source.len()).take(MAX_ESCAPE_BYTES).find_map(|cut| {
                let document = Document::parse(format!("{}\"", source.get(..cut)?)).ok()?;
                Some(document.root().as_str()?.into_owned().into())
            })
        });
        start.flatten().or_else(|| string.as_str()).unwrap_or_default()
    }

    /// Appends `text` as a string, and says whether that changed it. If not, `original` is written
    /// in its place, which keeps any lone surrogates.
    fn text(
        &mut self,
        text: &str,
        original: Option<Value<'_>>,
        role: Role<'_>,
        budget: usize,
        out: &mut String,
    ) -> bool {
        let redacted = self.redactor.text_as(text, role, budget - EMPTY);
        self.guessable |= redacted.guessable();
        self.clipped |= redacted.clipped();
        let (start, kept) = (out.len(), redacted.as_str());
        let changed = kept != text;
        match original {
            Some(original) if !changed => original.write_canonical(out),
            _ => kept.write_canonical(out),
        }
        if out.len() - start <= budget {
            return changed;
        }
        out.truncate(start);
        mask::clip(kept, fitting_escaped(kept, budget - EMPTY)).write_canonical(out);
        self.clipped = true;
        true
    }

    fn container(
        &mut self,
        value: Value<'_>,
        role: Role<'_>,
        depth: usize,
        budget: usize,
        out: &mut String,
    ) {
        let children = self.children(value, role, budget);
        let is_object = value.kind() == Kind::Object;
        let mut fitted = match budget {
            UNLIMITED => Vec::new(),
            _ => self.fit(&children, depth + 1, budget),
        }
        .into_iter();
        out.push(if is_object { '{' } else { '[' });
        for (index, child) in children.iter().enumerate() {
            out.extend([
                if index > 0 { "," } else { "" },
                &child.key,
                if is_object { ":" } else { "" },
            ]);
            match fitted.next() {
                Some(json) => out.push_str(&json),
                None => self.value(child.value, child.role, depth + 1, UNLIMITED, out),
            }
        }
        out.push(if is_object { '}' } else { ']' });
    }

    /// The first children of a container, as many as `budget` gives a useful share to.
    fn children<'a>(&mut self, parent: Value<'a>, role: Role<'a>, budget: usize) -> Vec<Child<'a>> {
        let mut siblings = Siblings::of(parent, role);
        let mut children = Vec::new();
        // The first child needs no comma.
        let mut room = budget - EMPTY + 1;
        let members = parent.members().map(|(key, value)| (Some(key), value));
        for (key, value) in members.chain(parent.items().map(|item| (None, item))) {
            let role = siblings.role_of(key, value);
            let mut child = Child { key: String::new(), renamed: false, value, role };
            let mut share = ITEM_SHARE.min(budget / 4);
            if let Some(key) = key {
                child.renamed = self.key(key, budget, &mut child.key);
                share = MEMBER_SHARE.min(budget / 8);
            }
            let least = match value.kind() {
                Kind::Number | Kind::Bool | Kind::Null => MEMBER_SHARE,
                _ => share,
            };
            let suffix = if child.renamed { SUFFIX_BYTES } else { 0 };
            let needed = overhead(&child) + suffix + value.source().len().min(least).max(EMPTY);
            let Some(left) = room.checked_sub(needed) else {
                self.clipped = true;
                break;
            };
            room = left;
            children.push(child);
        }
        make_unique(&mut children);
        children
    }

    /// Writes a key, and says whether it was changed.
    fn key(&mut self, key: Value<'_>, budget: usize, out: &mut String) -> bool {
        if key.is_str(UNHASHED_KEY) {
            format!("{UNHASHED_KEY}_").as_str().write_canonical(out);
            return true;
        }
        let budget = (budget / 2).max(EMPTY);
        let text = self.start_of(key, budget);
        self.text(&text, Some(key), Role::Plain, budget, out)
    }

    /// Writes each child within an equal share, shortest first, passing on what it leaves unused.
    fn fit(&mut self, children: &[Child<'_>], depth: usize, budget: usize) -> Vec<String> {
        let mut room = budget - EMPTY + 1 - children.iter().map(overhead).sum::<usize>();
        let mut order: Vec<usize> = (0..children.len()).collect();
        order.sort_by_key(|&index| children[index].value.source().len());
        let mut fitted = vec![String::new(); children.len()];
        for (done, index) in order.into_iter().enumerate() {
            let (Child { value, role, .. }, left) = (&children[index], children.len() - done);
            // A number or a mask is no use in part, so it may take from the longer values' shares.
            let share = (room / left).max(MEMBER_SHARE.min(room - EMPTY * (left - 1)));
            let share = if value.source().len() <= MEMBER_SHARE { share } else { room / left };
            self.value(*value, *role, depth, share, &mut fitted[index]);
            room -= fitted[index].len();
        }
        fitted
    }
}

/// The bytes around a child's value: a comma, and a key with its colon.
fn overhead(child: &Child<'_>) -> usize {
    1 + child.key.len() + usize::from(!child.key.is_empty())
}

fn make_unique(children: &mut [Child<'_>]) {
    if !children.iter().any(|child| child.renamed) {
        return;
    }
    let unchanged = children.iter().filter(|child| !child.renamed);
    let mut taken: HashSet<String> = unchanged.map(|child| child.key.clone()).collect();
    let mut number = 1;
    for child in children.iter_mut().filter(|child| child.renamed) {
        let open = child.key[..child.key.len() - 1].to_owned();
        while !taken.insert(child.key.clone()) {
            number += 1;
            child.key = format!("{open}#{number}\"");
        }
    }
}

/// How many bytes of `text` take at most `budget` once escaped.
fn fitting_escaped(text: &str, budget: usize) -> usize {
    let mut size = 0;
    let fits = |byte: &u8| {
        size += match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' | 0x08 | 0x0c => 2,
            ..0x20 => 6,
            _ => 1,
        };
        size <= budget
    };
    text.bytes().take_while(fits).count()
}
