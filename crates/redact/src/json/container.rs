//! Shares a budget among the members of an object, or the items of an array.

use std::collections::HashSet;

use evidence_canonical_json::{Canonical, Kind, UNHASHED_KEY, Value};

use super::{EMPTY, UNLIMITED, Writer};
use crate::place::{self, Place};
use crate::role::Siblings;

/// An object drops members rather than cut their values shorter than this.
const MEMBER_SHARE: usize = 24;
/// The same for an array. A few whole items say more than the start of each of many.
const ITEM_SHARE: usize = 256;
/// Room for the keys and brackets around a command.
const COMMAND_KEY_BYTES: usize = 128;
/// Room for the `#2` that keeps a changed key unique.
const SUFFIX_BYTES: usize = 8;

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
    pub(super) fn container(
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
