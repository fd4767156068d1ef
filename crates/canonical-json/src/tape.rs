//! The parsed form: one flat list of spans, in the order written.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tag {
    Null,
    True,
    False,
    /// A number whose source text is already canonical.
    CanonicalNumber,
    Number,
    String(Escapes),
    Array,
    Object,
}

/// The most awkward kind of escape in a string, which decides how much of it can be copied.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Escapes {
    None,
    /// Only those that JavaScript writes the same way, such as `\n`.
    Canonical,
    Other,
}

/// An array's items follow it. An object's keys and values follow it, alternating.
///
/// It is packed, because the nodes of a large text take more memory than the text does.
#[derive(Debug, Clone, Copy)]
#[repr(C, packed)]
pub(crate) struct Node {
    pub(crate) tag: Tag,
    pub(crate) start: u32,
    pub(crate) end: u32,
    /// For a value, this is the first node after the value and everything in it. Keys use the field
    /// to hold their object's sorted order: the nth key as written points to the nth key in that
    /// order.
    pub(crate) link: u32,
}

impl Node {
    pub(crate) fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// What stands between a string's quotes.
    pub(crate) fn contents<'a>(&self, text: &'a str) -> &'a str {
        &text[self.start as usize + 1..self.end as usize - 1]
    }
}

/// The items of the array at `array`.
pub(crate) fn items(tape: &[Node], array: u32) -> impl Iterator<Item = u32> + Clone {
    entries(tape, array, 0)
}

/// The keys of the object at `object`, in the order written. The node after each is its value.
pub(crate) fn keys(tape: &[Node], object: u32) -> impl Iterator<Item = u32> + Clone {
    entries(tape, object, 1)
}

/// The same keys, in canonical order.
pub(crate) fn sorted_keys(tape: &[Node], object: u32) -> impl Iterator<Item = u32> {
    keys(tape, object).map(|key| tape[key as usize].link)
}

fn entries(tape: &[Node], parent: u32, to_value: u32) -> impl Iterator<Item = u32> + Clone {
    let end = tape[parent as usize].link;
    let inside = move |at: u32| (at < end).then_some(at);
    let next = move |at: &u32| inside(tape[(at + to_value) as usize].link);
    std::iter::successors(inside(parent + 1), next)
}
