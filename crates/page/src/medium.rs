use maud::{Markup, html};

/// How a page reaches its reader, which decides its links and how much it holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Medium {
    /// One file with the whole job.
    File,
    /// A server, which gives the steps a page at a time.
    Served,
}

/// The address of a step, relative to that of its job's served page. The query tells the server
/// which steps to send, and the fragment tells the browser which to open.
pub fn served_step(step: usize) -> String {
    format!("?step={step}#step-{step}")
}

/// The steps that a file's markup links to. Recorded text cannot pass for a link, as its quotes are
/// escaped.
pub(crate) fn steps_linked_in(markup: &str) -> impl Iterator<Item = usize> {
    let links = markup.split(r##"href="#step-"##).skip(1);
    links.filter_map(|link| link.split_once('"')?.0.parse().ok())
}

impl Medium {
    pub(crate) fn step_href(self, step: usize) -> String {
        match self {
            Self::File => format!("#step-{step}"),
            Self::Served => served_step(step),
        }
    }

    pub(crate) fn step_link(self, step: usize) -> Markup {
        html! { a href=(self.step_href(step)) { (step) } }
    }

    pub(crate) fn table_bytes(self) -> usize {
        match self {
            Self::File => 1 << 20,
            Self::Served => 256 << 10,
        }
    }

    pub(crate) fn diff_bytes(self) -> usize {
        4 * self.table_bytes()
    }
}
