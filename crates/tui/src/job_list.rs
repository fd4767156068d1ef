//! The screen that lists jobs.

use evidence_bundle_format::printable;
use evidence_replay::words::{count, number};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::widgets::{Block, Row, Table};

use crate::JobRow;
use crate::scrolling::in_sight;

pub(crate) fn draw(frame: &mut Frame<'_>, area: Rect, jobs: &[JobRow], chosen: usize) {
    let title = format!(" {} ", count(jobs.len() as u64, "job"));
    let block = Block::bordered().title(title.bold());
    let inside = block.inner(area);
    let below_header = Rect { height: inside.height.saturating_sub(1), ..inside };
    let rows = in_sight(chosen, jobs.len(), below_header).map(|index| {
        let JobRow { id, started_at, agent, status, events } = &jobs[index];
        let cells = [id, &started_at.replacen('T', " ", 1), agent, status, &number(*events)];
        let row = Row::new(cells.map(|cell| printable(cell).into_owned()));
        if index == chosen { row.reversed() } else { row }
    });
    let header = Row::new(["Job", "Started (UTC)", "Agent", "Status", "Events"]).bold();
    let widths = [Fill(2), Length(16), Fill(1), Length(12), Length(7)];
    frame.render_widget(
        Table::new(rows, widths).header(header).column_spacing(2).block(block),
        area,
    );
}
