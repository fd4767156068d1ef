//! Redacts a JSON value and fits it into a size, keeping its structure.

use std::borrow::Cow;
use std::collections::HashSet;

use evidence_bundle_format::mask;
use evidence_canonical_json::{Canonical, Document, Kind, UNHASHED_KEY, Value};

use crate::clues::Clues;
use crate::mask::Notes;
use crate::place::{self, Place};
use crate::role::Siblings;
use crate::search::{self, MAX_ESCAPE_BYTES, MAX_SHRINKAGE, Search};
use crate::squeeze;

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
/// Room for the keys and brackets around a command.
const COMMAND_KEY_BYTES: usize = 128;
/// Room for the `#2` that keeps a changed key unique.
const SUFFIX_BYTES: usize = 8;

/// A JSON value with its secrets masked, within a size limit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RedactedJson {
    json: String,
    pub(crate) notes: Notes,
    squeezed: bool,
}

impl RedactedJson {
    /// Compact JSON, with canonical strings and numbers, and keys in the order written.
    pub fn as_json(&self) -> &str {
        &self.json
    }

    /// Whether any string, key, array or object was cut short, or a command's repeats counted.
    pub fn clipped(&self) -> bool {
        self.notes.clipped || self.squeezed
    }

    /// Whether all but the secrets can be read back. That holds also where repeats were counted.
    pub fn is_whole(&self) -> bool {
        !self.notes.clipped
    }

    /// Whether these are arguments with a command that cannot be read whole: some of it was cut,
    /// or a mask may hide what runs.
    pub fn obscured(&self) -> bool {
        self.notes.obscured
    }

    /// What the job should remember of this value.
    pub fn clues(&self) -> &Clues {
        &self.notes.clues
    }

    /// As [`Redacted::guessable`](crate::Redacted::guessable).
    pub fn guessable(&self) -> bool {
        self.notes.guessable
    }
}

/// Masks the secrets in `value`, then clips its longest parts until it fits `max_bytes`.
pub(crate) fn redact(
    search: &dyn Search,
    value: Value<'_>,
    place: Place<'_>,
    max_bytes: usize,
) -> RedactedJson {
    let write = |budget| {
        let mut writer = Writer { search, notes: Notes::default(), squeezed: false };
        let mut json = String::with_capacity(value.source().len().min(max_bytes));
        writer.value(value, place, 0, budget, &mut json);
        RedactedJson { json, notes: writer.notes, squeezed: writer.squeezed }
    };
    // Budgets are shared out by the size of the source, which masks and spacing distort. So
    // whatever might fit is first tried whole.
    let whole = (value.source().len() / 2 <= max_bytes).then(|| write(UNLIMITED));
    whole
        .filter(|whole| whole.json.len() <= max_bytes)
        .unwrap_or_else(|| write(max_bytes.max(EMPTY)))
}

struct Writer<'r> {
    search: &'r dyn Search,
    notes: Notes,
    /// Whether a command's repeats were counted.
    squeezed: bool,
}

/// An item or a member that will be written.
struct Child<'a> {
    /// As JSON. Empty for an item.
    key: String,
    renamed: bool,
    value: Value<'a>,
    place: Place<'a>,
    /// The fewest bytes that its value gets.
    least: usize,
    has_command: bool,
}

impl Writer<'_> {
    /// Appends at most `budget` bytes, which is at least [`EMPTY`].
    fn value(
        &mut self,
        value: Value<'_>,
        place: Place<'_>,
        depth: usize,
        budget: usize,
        out: &mut String,
    ) {
        match value.kind() {
            Kind::Array | Kind::Object if depth < MAX_DEPTH => {
                self.container(value, place, depth, budget, out);
            }
            Kind::Array | Kind::Object => {
                let mut flat = place;
                flat.role = place.role.flattened();
                self.text(value.source(), None, flat, budget, out);
            }
            Kind::String => {
                let text = self.start_of(value, if place.is_run() { UNLIMITED } else { budget });
                self.text(&text, Some(value), place, budget, out);
            }
            Kind::Number | Kind::Bool | Kind::Null => self.scalar(value, place, budget, out),
        }
    }

    fn scalar(&mut self, value: Value<'_>, place: Place<'_>, budget: usize, out: &mut String) {
        let (start, source) = (out.len(), value.source());
        value.write_canonical(out);
        let is_number = value.kind() == Kind::Number;
        let is_integer = is_number && !source.contains(['.', 'e', 'E']);
        let loses_digits = is_integer && source != "-0" && out[start..] != *source;
        let is_secret = is_number && self.search.hides_number(source, place);
        if is_secret || loses_digits || out.len() - start > budget {
            out.truncate(start);
            self.notes.guessable |= is_secret;
            self.text(
                if is_secret { mask::PLAIN } else { source },
                None,
                Place::default(),
                budget,
                out,
            );
        }
    }

    /// The text of a string, or of a huge one as much as is read to fill `budget`.
    fn start_of<'a>(&self, string: Value<'a>, budget: usize) -> Cow<'a, str> {
        let source = string.source();
        let start = (source.len() > budget).then(|| {
            let read = budget.saturating_add(MAX_SHRINKAGE + self.search.lookahead() + 2);
            let cut = read.saturating_mul(MAX_ESCAPE_BYTES);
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
        place: Place<'_>,
        budget: usize,
        out: &mut String,
    ) -> bool {
        // The end of a command matters as much as its start, so all of it is read.
        let limit = if place.is_run() { UNLIMITED } else { budget - EMPTY };
        let mut redacted = search::redact(self.search, text, place, limit);
        self.notes.guessable |= redacted.guessable();
        self.notes.clipped |= redacted.clipped();
        self.notes.obscured |= redacted.notes.obscured;
        self.notes.clues.extend(std::mem::take(&mut redacted.notes.clues));
        let (start, mut kept) = (out.len(), redacted.as_str());
        let changed = kept != text;
        match original {
            Some(original) if !changed => original.write_canonical(out),
            _ => kept.write_canonical(out),
        }
        if out.len() - start <= budget {
            return changed;
        }
        out.truncate(start);
        let fitting = |text: &str| fitting_escaped(text, budget - EMPTY);
        let (squeezed, mut is_whole) = (
            place.is_run().then(|| {
                squeeze::squeeze(kept, budget - EMPTY, |text| fitting(text) == text.len())
            }),
            false,
        );
        if let Some((text, whole)) = &squeezed {
            (kept, is_whole) = (text, *whole);
        }
        mask::clip(kept, fitting(kept)).write_canonical(out);
        self.squeezed |= is_whole;
        self.notes.clipped |= !is_whole;
        self.notes.obscured |= !is_whole && place.is_run();
        true
    }

    fn container(
        &mut self,
        value: Value<'_>,
        place: Place<'_>,
        depth: usize,
        budget: usize,
        out: &mut String,
    ) {
        let children = self.children(value, place, budget);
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
                None => self.value(child.value, child.place, depth + 1, UNLIMITED, out),
            }
        }
        out.push(if is_object { '}' } else { ']' });
    }

    /// The children of a container that hold a command, and the first of the others: as many as
    /// `budget` gives a useful share to.
    fn children<'a>(
        &mut self,
        parent: Value<'a>,
        place: Place<'a>,
        budget: usize,
    ) -> Vec<Child<'a>> {
        let mut siblings = Siblings::of(parent, place.role);
        let mut children = Vec::new();
        let commands = |place: Place<'_>, value| {
            let mut bytes = 0;
            if budget != UNLIMITED {
                place.commands(value, &mut |command| {
                    bytes += command.source().len() + COMMAND_KEY_BYTES
                });
            }
            bytes
        };
        // The first child needs no comma. Other children leave what is reserved for commands.
        let mut room = budget - EMPTY + 1;
        let mut unseen = commands(place, parent);
        let mut reserved = unseen.min(budget / 4 * 3);
        let mut is_full = false;
        for (key, value) in place::children(parent) {
            let name = key.and_then(Value::as_str);
            let role = siblings.role_of(key, value);
            let place = place.child(name.as_deref(), role);
            let command_bytes = if unseen > 0 { commands(place, value) } else { 0 };
            if is_full && command_bytes == 0 {
                if unseen == 0 {
                    break;
                }
                continue;
            }
            let share = match (value.kind(), key) {
                (Kind::Number | Kind::Bool | Kind::Null, _) => MEMBER_SHARE,
                (_, Some(_)) => MEMBER_SHARE.min(budget / 8),
                (_, None) => ITEM_SHARE.min(budget / 4),
            };
            let least = value.source().len().min(share).max(EMPTY);
            let mut child = Child {
                key: String::new(),
                renamed: false,
                value,
                place,
                least,
                has_command: command_bytes > 0,
            };
            child.renamed = key.is_some_and(|key| self.key(key, budget, &mut child.key));
            let needed = overhead(&child) + least + if child.renamed { SUFFIX_BYTES } else { 0 };
            unseen = unseen.saturating_sub(command_bytes);
            if child.has_command && needed <= room {
                reserved = reserved.saturating_sub(needed);
            } else if needed + reserved > room {
                (is_full, self.notes.clipped) = (true, true);
                self.notes.obscured |= child.has_command || (key.is_none() && place.is_run());
                if child.has_command {
                    break;
                }
                continue;
            }
            room -= needed;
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
        self.text(&text, Some(key), Place::id(), budget, out)
    }

    /// Writes each child within an equal share, shortest first, passing on what it leaves unused.
    /// Commands come first, and share all but the least that the others need.
    fn fit(&mut self, children: &[Child<'_>], depth: usize, budget: usize) -> Vec<String> {
        let mut room = budget - EMPTY + 1 - children.iter().map(overhead).sum::<usize>();
        let mut order: Vec<usize> = (0..children.len()).collect();
        order.sort_by_key(|&index| {
            (!children[index].has_command, children[index].value.source().len())
        });
        let (commands, others) =
            order.split_at(children.iter().filter(|child| child.has_command).count());
        let mut fitted = vec![String::new(); children.len()];
        for (group, after) in [(commands, others), (others, &[])] {
            let held: usize = after.iter().map(|&index| children[index].least).sum();
            room -= held;
            for (done, &index) in group.iter().enumerate() {
                let (Child { value, place, .. }, left) = (&children[index], group.len() - done);
                // A number or a mask is no use in part, so it may take from the longer values' shares.
                let share = (room / left).max(MEMBER_SHARE.min(room - EMPTY * (left - 1)));
                let share = if value.source().len() <= MEMBER_SHARE { share } else { room / left };
                self.value(*value, *place, depth, share, &mut fitted[index]);
                room -= fitted[index].len();
            }
            room += held;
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
