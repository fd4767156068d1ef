//! From tape to text: one writer with two key orders.

use std::fmt::Write;

use crate::key_order::{self, UNHASHED_KEY, array_index};
use crate::tape::{Escapes, Tag, children};
use crate::text::serialize_raw;
use crate::{Value, string};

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
        self.write(Order::Sorted, out);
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

/// Work that waits on the writer's stack, with whether a comma precedes it.
enum Task {
    Item(u32, bool),
    Member(u32, bool),
    Close(char),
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
        self.write(Order::AsWritten, out);
    }

    fn written(self, order: Order) -> String {
        let mut text = String::with_capacity(self.source().len());
        self.write(order, &mut text);
        text
    }

    fn write(self, order: Order, out: &mut String) {
        let mut tasks = Vec::new();
        self.begin(order, out, &mut tasks);
        while let Some(task) = tasks.pop() {
            if let Task::Item(_, true) | Task::Member(_, true) = task {
                out.push(',');
            }
            match task {
                Task::Item(at, _) => self.moved_to(at).begin(order, out, &mut tasks),
                Task::Member(key, _) => {
                    self.moved_to(key).begin(order, out, &mut tasks);
                    out.push(':');
                    self.moved_to(key + 1).begin(order, out, &mut tasks);
                }
                Task::Close(bracket) => out.push(bracket),
            }
        }
    }

    /// Writes a scalar, or opens a container and schedules the rest of it.
    fn begin(self, order: Order, out: &mut String, tasks: &mut Vec<Task>) {
        let node = self.node();
        let inside = || children(&self.tape.nodes, self.at);
        match node.tag {
            Tag::Number => self.as_f64().unwrap_or_default().write_canonical(out),
            Tag::String(Escapes::Other) => {
                out.push('"');
                string::write_normalised(node.contents(self.text), out);
                out.push('"');
            }
            Tag::Array => {
                out.push('[');
                schedule(inside(), Task::Item, ']', tasks);
            }
            Tag::Object => {
                out.push('{');
                let sorted = self.tape.sorted_keys_of(node).iter().copied();
                match order {
                    Order::Sorted => {
                        let keys = sorted.filter(|&key| !self.moved_to(key).is_str(UNHASHED_KEY));
                        schedule(keys, Task::Member, '}', tasks);
                    }
                    Order::AsWritten => {
                        let is_index = |&key: &u32| {
                            array_index(self.tape.node(key).contents(self.text)).is_some()
                        };
                        let names = inside().step_by(2).filter(|key| !is_index(key));
                        schedule(
                            sorted.take_while(is_index).chain(names),
                            Task::Member,
                            '}',
                            tasks,
                        );
                    }
                }
            }
            _ => out.push_str(self.source()),
        }
    }
}

fn schedule(
    nodes: impl Iterator<Item = u32>,
    task: impl Fn(u32, bool) -> Task,
    bracket: char,
    tasks: &mut Vec<Task>,
) {
    // Room for a typical event, so that the stack grows once.
    tasks.reserve(24);
    tasks.push(Task::Close(bracket));
    let first = tasks.len();
    tasks.extend(nodes.enumerate().map(|(index, at)| task(at, index > 0)));
    tasks[first..].reverse();
}
