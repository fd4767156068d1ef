//! The lines of a log, or as many of them as there is room for.

use std::collections::VecDeque;

use evidence_bundle_format::Event;
use evidence_canonical_json::Parser;

use crate::Headline;

#[derive(Debug, Clone, Default)]
pub(crate) struct KeptLines {
    steps: Vec<Kept>,
    /// Of the lines alone.
    bytes: usize,
    /// The steps up to this one have been let go or spared.
    weighed: usize,
    spared: VecDeque<usize>,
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

    /// Lets the oldest lines go. Those that are spared go only when no other is left.
    pub(crate) fn trim(&mut self, bytes: usize, is_spared: impl Fn(usize) -> bool) {
        while self.bytes > bytes {
            if self.weighed == self.steps.len() {
                let Some(oldest) = self.spared.pop_front() else { return };
                self.let_go(oldest);
                continue;
            }
            self.weighed += 1;
            if is_spared(self.weighed) {
                self.spared.push_back(self.weighed);
            } else {
                self.let_go(self.weighed);
            }
        }
    }

    fn let_go(&mut self, step: usize) {
        self.bytes -= self.line(step).map_or(0, str::len);
        self.steps[step - 1] = Kept::Headline(self.headline(step).map(Box::new));
    }
}
