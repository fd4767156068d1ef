//! The screen of one job: its verdict, its timeline, the chosen event and the state so far.

use evidence_bundle_format::printable;
use evidence_replay::{Details, Headline, Inspection, LineKind, Replay, ShownChange, Tone};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Max, Percentage};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, Paragraph, Wrap};

use crate::scrolling::in_sight;

/// From this many columns, the state fits below the event. With fewer, it takes the whole width.
const WIDE: u16 = 110;

pub(crate) fn draw(
    frame: &mut Frame<'_>,
    area: Rect,
    job: &Inspection,
    step: usize,
    scroll: &mut u16,
) {
    let verdict = wrapped(verdict(job));
    let [top, rest] = Layout::vertical([Length(height(&verdict, area.width)), Fill(1)]).areas(area);
    frame.render_widget(verdict, top);

    let columns = Layout::horizontal([Percentage(45), Fill(1)]);
    let rows = Layout::vertical([Fill(1), Max((rest.height * 2 / 5).min(12))]);
    let [timeline, event, state] = if area.width >= WIDE {
        let [left, right] = columns.areas(rest);
        let [upper, lower] = rows.areas(right);
        [left, upper, lower]
    } else {
        let [upper, lower] = rows.areas(rest);
        let [left, right] = columns.areas(upper);
        [left, right, lower]
    };
    draw_timeline(frame, timeline, job.replay(), step);
    draw_event(frame, event, job, step, scroll);
    let facts = wrapped(labelled(job.replay().state(step).facts()));
    frame.render_widget(facts.block(pane("State so far")), state);
}

fn verdict(job: &Inspection) -> Text<'static> {
    let verdict = job.verdict();
    let colour = match job.is_sound() {
        true if verdict.passed() => Color::Green,
        true => Color::Yellow,
        false => Color::Red,
    };
    let word = format!(" {} ", verdict.word()).fg(colour).bold().reversed();
    let mut text = Text::from(Line::from_iter([word, " ".into(), verdict.reason().into()]));
    text.extend((!job.is_sound()).then(|| Inspection::WARNING.red()));
    text
}

fn draw_timeline(frame: &mut Frame<'_>, area: Rect, replay: &Replay, chosen: usize) {
    let block = pane(&format!("Step {chosen} of {}", replay.total()));
    let digits = replay.total().to_string().len();
    let lines = in_sight(chosen, replay.total() + 1, block.inner(area)).map(|step| {
        let mut line = Line::from(format!("{step:>digits$} ").dim());
        match replay.headline(step) {
            Some(Headline { label, name, text, tone, .. }) => {
                let name = if name.is_empty() { name } else { name + " " };
                line.extend([
                    Span::styled(format!("{label:<9}"), style(tone)),
                    name.bold(),
                    text.into(),
                ]);
            }
            None => line.push_span("overview"),
        }
        if step == chosen { line.reversed() } else { line }
    });
    frame.render_widget(Paragraph::new(Text::from_iter(lines)).block(block), area);
}

fn draw_event(frame: &mut Frame<'_>, area: Rect, job: &Inspection, step: usize, scroll: &mut u16) {
    let event = job.replay().read(step, |event| {
        let mut text = Text::from_iter(job.diffs_at(step).iter().flat_map(diff));
        text.extend(in_full(Details::of(event)));
        (printable(&event.type_name).into_owned(), text)
    });
    let (title, text) = event.unwrap_or_else(|| ("Overview".to_owned(), overview(job)));
    let (block, text) = (pane(&title), wrapped(text));
    let inside = block.inner(area);
    let furthest = height(&text, inside.width).saturating_sub(inside.height);
    *scroll = furthest.min(*scroll);
    let more = Line::from(if *scroll < furthest { " Space for more " } else { "" }).right_aligned();
    frame.render_widget(text.scroll((*scroll, 0)).block(block.title_bottom(more)), area);
}

fn overview(job: &Inspection) -> Text<'static> {
    let mut text = Text::default();
    text.extend(job.verdict().findings().iter().map(|finding| finding.to_string().red()));
    text.extend(job.replay().account().gaps().map(Stylize::yellow));
    text.extend(job.verdict().notes().iter().map(|note| format!("Note: {note}")));
    text.extend(labelled(job.overview()));
    text
}

fn diff(change: &ShownChange) -> impl Iterator<Item = Line<'static>> {
    let title = [change.path.clone().cyan().bold(), format!(" {}", change.caption).into()];
    let lines = change.lines.iter().map(|(kind, line)| {
        let line = Line::from(format!("  {}{line}", kind.sign()));
        match kind {
            LineKind::Position => line.dim(),
            LineKind::Context => line,
            LineKind::Removed => line.red(),
            LineKind::Added => line.green(),
        }
    });
    let note = change.note.clone().map(|note| Line::from(note).yellow());
    [Line::from_iter(title)].into_iter().chain(lines).chain(note)
}

fn in_full(details: Details) -> Text<'static> {
    let mut text = Text::default();
    for (name, content) in details.content {
        text.push_line(name.cyan().bold());
        // A terminal cell cannot hold a tab. The indent keeps content from posing as a name.
        text.extend(content.lines().map(|line| format!("  {}", line.replace('\t', "    "))));
    }
    let bookkeeping = details.bookkeeping.into_iter();
    text.extend(bookkeeping.map(|(name, value)| format!("{name}: {value}").dim()));
    text
}

fn labelled(facts: Vec<(&'static str, String)>) -> Text<'static> {
    let width = facts.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    let line = |(label, value): (_, String)| {
        Line::from_iter([format!("{label:<width$}  ").cyan(), value.into()])
    };
    facts.into_iter().map(line).collect()
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Routine => Style::new().cyan(),
        Tone::Caution => Style::new().yellow().bold(),
        Tone::Error => Style::new().red().bold(),
        Tone::Denial => Style::new().magenta().bold(),
    }
}

fn pane(title: &str) -> Block<'static> {
    Block::bordered().border_style(Style::new().dim()).title(format!(" {title} ").bold().not_dim())
}

fn wrapped(text: Text<'static>) -> Paragraph<'static> {
    Paragraph::new(text).wrap(Wrap { trim: false })
}

fn height(paragraph: &Paragraph<'_>, width: u16) -> u16 {
    paragraph.line_count(width).try_into().unwrap_or(u16::MAX)
}
