//! From tape to text: one writer with two key orders.

use std::fmt::Write;

use crate::key_order::{self, UNHASHED_KEY, array_index};
use crate::tape::{Escapes, Tag, keys, sorted_keys};
use crate::text::serialize_raw;
use crate::{Value, string};

const PIECE_BYTES: usize = 32 << 10;

/// Something that has a canonical JSON text.
pub trait Canonical {
    /// Appends that text.
    fn write_canonical(&self, out: &mut String);
}

/// Text that is known to be canonical JSON.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CanonicalJson(String);

impl CanonicalJson {
    /// The canonical text of `value`.
    pub fn of(value: &(impl Canonical + ?Sized)) -> Self {
        let mut text = String::new();
        value.write_canonical(&mut text);
        Self(text)
    }

    /// The object with these members. Of two with one name, the first is kept.
    pub fn object<'a>(members: impl IntoIterator<Item = (&'a str, &'a Self)>) -> Self {
        let members = members.into_iter().filter(|(name, _)| *name != UNHASHED_KEY);
        let mut members: Vec<_> =
            members.map(|(name, value)| (string::escaped(name), value)).collect();
        members.sort_by(|(a, _), (b, _)| key_order::compare(a, b));
        members.dedup_by(|(a, _), (b, _)| a == b);

        let length =
            members.iter().map(|(name, value)| name.len() + value.0.len() + 4).sum::<usize>();
        let mut text = String::with_capacity(length + 2);
        text.push('{');
        for (name, value) in &members {
            text.extend([if text.len() > 1 { ",\"" } else { "\"" }, name, "\":", &value.0]);
        }
        text.push('}');
        Self(text)
    }

    /// The array with these items.
    pub fn array(items: impl IntoIterator<Item = Self>) -> Self {
        Self(format!("[{}]", Vec::from_iter(items.into_iter().map(|item| item.0)).join(",")))
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl serde::Serialize for CanonicalJson {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_raw(&self.0, serializer)
    }
}

impl Canonical for CanonicalJson {
    fn write_canonical(&self, out: &mut String) {
        out.push_str(&self.0);
    }
}

impl Canonical for str {
    fn write_canonical(&self, out: &mut String) {
        out.reserve(self.len() + self.len() / 8 + 2);
        out.push('"');
        string::write_escaped(self, out);
        out.push('"');
    }
}

impl Canonical for u64 {
    fn write_canonical(&self, out: &mut String) {
        if *self < 1 << f64::MANTISSA_DIGITS {
            // Writing to a `String` cannot fail.
            let _ = write!(out, "{self}");
        } else {
            (*self as f64).write_canonical(out);
        }
    }
}

impl Canonical for bool {
    fn write_canonical(&self, out: &mut String) {
        out.push_str(if *self { "true" } else { "false" });
    }
}

impl<T: Canonical + ?Sized> Canonical for &T {
    fn write_canonical(&self, out: &mut String) {
        (**self).write_canonical(out);
    }
}

impl Canonical for Value<'_> {
    fn write_canonical(&self, out: &mut String) {
        self.write(Order::Sorted, out, |_| {});
    }
}

impl Canonical for f64 {
    fn write_canonical(&self, out: &mut String) {
        let mut digits = ryu_js::Buffer::new();
        out.push_str(if self.is_finite() { digits.format_finite(*self) } else { "null" });
    }
}

#[derive(Clone, Copy)]
enum Order {
    Sorted,
    AsWritten,
}

/// Work that waits on the writer's stack.
enum Task {
    /// The rest of an array: its next item, and the node after the array.
    Items(u32, u32),
    Member(u32),
    CloseObject,
}

impl Value<'_> {
    /// The canonical text: keys sorted, and `__proto__` left out.
    pub fn canonical(self) -> String {
        self.written(Order::Sorted)
    }

    /// What `JSON.stringify` prints: array-index keys first, then the rest as written.
    pub fn compact(self) -> String {
        self.written(Order::AsWritten)
    }

    /// Appends the [`compact`](Self::compact) text.
    pub fn write_compact(self, out: &mut String) {
        self.write(Order::AsWritten, out, |_| {});
    }

    /// Gives the [`compact`](Self::compact) text in pieces, so that a long one is never held whole.
    pub fn compact_in_pieces(self, take: impl FnMut(&str)) {
        self.in_pieces(Order::AsWritten, take);
    }

    /// The same for the [`canonical`](Self::canonical) text.
    pub fn canonical_in_pieces(self, take: impl FnMut(&str)) {
        self.in_pieces(Order::Sorted, take);
    }

    fn in_pieces(self, order: Order, mut take: impl FnMut(&str)) {
        let mut piece = String::with_capacity(self.source().len().min(PIECE_BYTES));
        self.write(order, &mut piece, |piece| {
            if piece.len() > PIECE_BYTES {
                take(piece);
                piece.clear();
            }
        });
        take(&piece);
    }

    fn written(self, order: Order) -> String {
        let mut text = String::with_capacity(self.source().len());
        self.write(order, &mut text, |_| {});
        text
    }

    /// `drain` may empty `out` between two entries.
    fn write(self, order: Order, out: &mut String, mut drain: impl FnMut(&mut String)) {
        let mut tasks = Vec::new();
        self.begin(order, out, &mut tasks);
        let mut separate = |out: &mut String| {
            // An entry needs a comma unless it is the first, which follows an opening bracket.
            if !matches!(out.as_bytes().last(), Some(b'[' | b'{')) {
                out.push(',');
                drain(out);
            }
        };
        while let Some(task) = tasks.pop() {
            match task {
                Task::Items(item, end) if item < end => {
                    separate(out);
                    tasks.push(Task::Items(self.moved_to(item).node().link, end));
                    self.moved_to(item).begin(order, out, &mut tasks);
                }
                Task::Items(..) => out.push(']'),
                Task::Member(key) => {
                    separate(out);
                    self.moved_to(key).begin(order, out, &mut tasks);
                    out.push(':');
                    self.moved_to(key + 1).begin(order, out, &mut tasks);
                }
                Task::CloseObject => out.push('}'),
            }
        }
    }

    /// Writes a scalar, or opens a container and schedules the rest of it.
    fn begin(self, order: Order, out: &mut String, tasks: &mut Vec<Task>) {
        let node = self.node();
        match node.tag {
            Tag::Number => self.as_f64().unwrap_or_default().write_canonical(out),
            Tag::String(Escapes::Other) => {
                out.push('"');
                string::write_normalised(node.contents(self.text), out);
                out.push('"');
            }
            Tag::Array => {
                out.push('[');
                tasks.push(Task::Items(self.at + 1, node.link));
            }
            Tag::Object => {
                out.push('{');
                let sorted = sorted_keys(self.tape, self.at);
                match order {
                    Order::Sorted => {
                        let keys = sorted.filter(|&key| !self.moved_to(key).is_str(UNHASHED_KEY));
                        schedule(keys, tasks);
                    }
                    Order::AsWritten => {
                        let is_index = |&key: &u32| {
                            array_index(self.tape[key as usize].contents(self.text)).is_some()
                        };
                        let names = keys(self.tape, self.at).filter(|key| !is_index(key));
                        schedule(sorted.take_while(is_index).chain(names), tasks);
                    }
                }
            }
            _ => out.push_str(self.source()),
        }
    }
}

fn schedule(keys: impl Iterator<Item = u32>, tasks: &mut Vec<Task>) {
    // Room for a typical event, so that the stack grows once.
    tasks.reserve(24);
    tasks.push(Task::CloseObject);
    let first = tasks.len();
    tasks.extend(keys.map(Task::Member));
    tasks[first..].reverse();
}
