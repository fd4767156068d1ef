//! The screen that lists jobs.

use evidence_bundle_format::printable;
use evidence_index::ListedJob;
use evidence_replay::words::count;
use ratatui::Frame;
use ratatui::layout::Constraint::{self, Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, Paragraph, Wrap};

use crate::scrolling::in_sight;
use crate::{Jobs, Row, Session};

const HEADER: [&str; 7] = ["Job", "Started (UTC)", "Agent", "Status", "Changed", "Cost", "Notes"];
const WIDE: [Constraint; 7] =
    [Fill(3), Length(16), Fill(2), Length(12), Length(11), Length(19), Fill(4)];
/// On a narrow screen, there is no room for a cost's currency after `at least`.
const NARROW: [Constraint; 7] =
    [Fill(2), Length(10), Fill(1), Length(9), Length(10), Length(15), Fill(2)];

pub(crate) fn draw(frame: &mut Frame<'_>, area: Rect, session: &Session<impl Jobs>, chosen: usize) {
    let rows = session.rows();
    let search = Some(session.search()).filter(|search| !search.is_empty());
    let search = search.map(|search| format!("for {} ", printable(search))).unwrap_or_default();
    let title = format!(" {} {search}", count(session.jobs_found() as u64, "job"));
    let block = Block::bordered().title(title.bold());
    let inside = block.inner(area);
    frame.render_widget(block, area);

    let notes = session.notes().iter().map(|note| Line::from(printable(note)));
    let notes = Paragraph::new(Vec::from_iter(notes)).wrap(Wrap { trim: false }).yellow();
    let height = u16::try_from(notes.line_count(inside.width)).unwrap_or(u16::MAX);
    let [header, list, below] =
        Layout::vertical([Length(1), Fill(1), Length(height.min(inside.height / 2))]).areas(inside);
    frame.render_widget(notes, below);
    draw_cells(frame, header, HEADER.map(|name| name.bold().into()));
    for (index, line) in in_sight(chosen, rows.len(), list).zip(list.rows()) {
        match &rows[index] {
            Row::Job { job, depth } => draw_cells(frame, line, cells(job, *depth, None)),
            Row::Doubtful(job) => {
                draw_cells(frame, line, cells(job, 0, Some("may hide a match")).map(Stylize::dim));
            }
            Row::Step { step, .. } => {
                let [before, matched, after] = step.parts().map(printable);
                let label = format!("    {}: ", printable(&step.label()));
                let spans = [label.dim(), before.into(), matched.yellow().bold(), after.into()];
                frame.render_widget(Line::from_iter(spans), line);
            }
        }
        if index == chosen {
            frame.render_widget(Block::new().reversed(), line);
        }
    }
}

fn cells(job: &ListedJob, depth: usize, note: Option<&str>) -> [Line<'static>; 7] {
    let notes = note.map(String::from).into_iter().chain(job.notes(depth > 0));
    let cells = [
        &job.id_at_depth(depth),
        &job.started_at.as_deref().unwrap_or_default().replacen('T', " ", 1),
        job.agent.as_deref().unwrap_or_default(),
        &job.status,
        &job.files_in_words,
        job.cost_in_brief(),
        &Vec::from_iter(notes).join("; "),
    ];
    cells.map(|cell| printable(cell).into_owned().into())
}

fn draw_cells(frame: &mut Frame<'_>, line: Rect, cells: [Line<'_>; 7]) {
    let widths = if line.width < 110 { NARROW } else { WIDE };
    let columns = Layout::horizontal(widths).spacing(1).areas::<7>(line);
    cells.into_iter().zip(columns).for_each(|(cell, column)| frame.render_widget(cell, column));
}
