//! The lines of a log, or as many of them as there is room for.

use std::collections::BTreeSet;

use evidence_bundle_format::Event;
use evidence_canonical_json::Parser;

use crate::Headline;

/// How much a reader would miss a step, where there is no room for all.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// Any step that is neither of the others.
    Routine,
    /// A decision, what the user said, or the end.
    Notable,
    /// A failure, a denial, a gap, or a call without a known outcome.
    Trouble,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct KeptLines {
    steps: Vec<Kept>,
    /// Of the lines alone.
    bytes: usize,
    /// The steps up to this one have been let go or spared.
    weighed: usize,
    spared: BTreeSet<(Weight, usize)>,
    spared_bytes: usize,
}

#[derive(Debug, Clone)]
enum Kept {
    Line(Box<str>),
    Headline(Option<Box<Headline>>),
}

/// What `read` makes of a line that the verifier has taken for an event.
pub fn read_line<T>(line: &str, read: impl FnOnce(&Event<'_>) -> T) -> Option<T> {
    // The line has passed the verifier's limit on nesting, whatever that was.
    let mut parser = Parser::with_max_depth(usize::MAX);
    Some(read(&Event::read(parser.parse(line).ok()?).ok()?))
}

impl KeptLines {
    pub(crate) fn push(&mut self, line: &str) {
        self.bytes += line.len();
        self.steps.push(Kept::Line(line.into()));
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn line(&self, step: usize) -> Option<&str> {
        match self.steps.get(step.checked_sub(1)?)? {
            Kept::Line(line) => Some(line),
            Kept::Headline(_) => None,
        }
    }

    pub(crate) fn headline(&self, step: usize) -> Option<Headline> {
        match self.steps.get(step.checked_sub(1)?)? {
            Kept::Line(line) => read_line(line, Headline::of),
            Kept::Headline(headline) => headline.as_deref().cloned(),
        }
    }

    /// Lets the oldest routine lines go. The others are spared up to five sixths of `bytes`, and
    /// then the lightest go first. The last sixth lets a call get its result before it is weighed.
    pub(crate) fn trim(&mut self, bytes: usize, weigh: impl Fn(usize) -> Weight) {
        while self.bytes > bytes {
            if self.spared_bytes > bytes / 6 * 5 {
                let Some((_, lightest)) = self.spared.pop_first() else { return };
                self.spared_bytes -= self.bytes_of(lightest);
                self.let_go(lightest);
                continue;
            }
            self.weighed += 1;
            match weigh(self.weighed) {
                Weight::Routine => self.let_go(self.weighed),
                weight => {
                    self.spared.insert((weight, self.weighed));
                    self.spared_bytes += self.bytes_of(self.weighed);
                }
            }
        }
    }

    fn bytes_of(&self, step: usize) -> usize {
        self.line(step).map_or(0, str::len)
    }

    fn let_go(&mut self, step: usize) {
        self.bytes -= self.bytes_of(step);
        self.steps[step - 1] = Kept::Headline(self.headline(step).map(Box::new));
    }
}
