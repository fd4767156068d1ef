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
#[derive(Debug, Clone, Copy)]
pub(crate) struct Node {
    pub(crate) tag: Tag,
    pub(crate) start: u32,
    pub(crate) end: u32,
    /// The first node after this one and everything in it.
    pub(crate) next: u32,
    /// For an object, its part of [`Tape::sorted_keys`].
    pub(crate) keys: (u32, u32),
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

#[derive(Debug, Clone, Default)]
pub(crate) struct Tape {
    pub(crate) nodes: Vec<Node>,
    /// The key nodes of every object, each object's in canonical order.
    pub(crate) sorted_keys: Vec<u32>,
}

impl Tape {
    pub(crate) fn node(&self, at: u32) -> &Node {
        &self.nodes[at as usize]
    }

    pub(crate) fn sorted_keys_of(&self, object: &Node) -> &[u32] {
        &self.sorted_keys[object.keys.0 as usize..object.keys.1 as usize]
    }
}

/// The nodes directly inside the one at `parent`.
pub(crate) fn children(nodes: &[Node], parent: u32) -> impl Iterator<Item = u32> + Clone {
    let end = nodes[parent as usize].next;
    let inside = move |at: u32| (at < end).then_some(at);
    std::iter::successors(inside(parent + 1), move |&at| inside(nodes[at as usize].next))
}
