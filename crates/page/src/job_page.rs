//! The sections of a job's page, in their order.

use std::collections::BTreeMap;

use evidence_bundle_format::printable;
use evidence_replay::{Details, Inspection};
use maud::{Markup, html};

use crate::faults::{self, Fault};
use crate::medium::{Medium, steps_linked_in};
use crate::parts::clipped;
use crate::rows::Row;
use crate::{diffs, overview, tables, timeline, verdict};

/// With the style sheet and the markup between the rows, a file stays under 25 MB.
const FILE_BYTES: usize = 22_000_000;
const ID_BYTES: usize = 200;

/// What is worked out once about a job's steps.
#[derive(Debug)]
pub(crate) struct Outline {
    pub(crate) faults: BTreeMap<usize, Fault>,
    pub(crate) rows: Vec<Row>,
}

impl Outline {
    pub(crate) fn of(job: &Inspection) -> Self {
        let faults = faults::by_step(job);
        Self { rows: Row::all(job.replay(), &faults), faults }
    }
}

pub(crate) struct JobPage<'a> {
    pub(crate) job: &'a Inspection,
    pub(crate) outline: &'a Outline,
    pub(crate) medium: Medium,
}

pub(crate) fn title(job: &Inspection) -> String {
    let id = printable(job.replay().account().summary.job_id.as_deref().unwrap_or("unknown"));
    format!("{}: job {}", verdict::title(job.verdict()), clipped(&id, ID_BYTES))
}

impl JobPage<'_> {
    /// The `<main>` element of a file. The steps get the room that the other sections leave.
    pub(crate) fn whole_body(&self) -> String {
        let (mut out, below) = (format!("<main>{}", self.above().0), self.below().0);
        if !self.outline.rows.is_empty() {
            let room = FILE_BYTES.saturating_sub(out.len() + below.len());
            let details = |step| self.job.replay().read(step, Details::of);
            let linked = steps_linked_in(&out).chain(steps_linked_in(&below)).collect();
            let list = self.list(&self.outline.rows, room, None, &linked, details);
            out.extend([r#"<section id="steps">"#, &list.heading(None).0]);
            list.write(&mut out);
            out += "</section>";
        }
        out + &below + "</main>"
    }

    /// What comes before the steps.
    pub(crate) fn above(&self) -> Markup {
        let Self { job, outline, medium } = *self;
        let (replay, account) = (job.replay(), job.replay().account());
        html! {
            (verdict::banner(job, &outline.faults, medium))
            @if replay.total() > 0 {
                @if !job.is_sound() { p.notice.error { (Inspection::WARNING) } }
                (overview::heading(job))
                (self.contents())
                (timeline::section(replay, medium))
                (overview::exchange(account, medium))
            }
        }
    }

    /// What comes after them.
    pub(crate) fn below(&self) -> Markup {
        let (account, medium) = (self.job.replay().account(), self.medium);
        html! {
            @if self.job.replay().total() > 0 {
                (tables::files(account, medium))
                (diffs::section(self.job.diffs(), medium))
                (tables::decisions(account, medium))
                (tables::tools(account, medium))
                (tables::cost(account, medium))
            }
            (verdict::small_print())
        }
    }

    fn contents(&self) -> Markup {
        let sections = [
            ("timeline", "Timeline", true),
            ("steps", "Steps", true),
            ("files", "Files", true),
            ("changes", "Changes", !self.job.diffs().is_empty()),
            ("decisions", "Decisions", true),
            ("tools", "Tools", !self.job.replay().account().calls.is_empty()),
            ("cost", "Cost", true),
        ];
        html! {
            nav.contents aria-label="Sections" {
                // It stays in sight, since a link to a step leads past the verdict.
                a href="#verdict" { span.tag.(verdict::tone(self.job.verdict())) { (verdict::title(self.job.verdict())) } }
                @for (id, name, is_there) in sections { @if is_there { a href={ "#" (id) } { (name) } } }
            }
        }
    }
}
