//! All printing. Colour is dropped off a terminal and under `NO_COLOR`.
//!
//! Recorded text must pass through [`printable`] before it reaches [`line()`].

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anstream::ColorChoice;
use anstyle::{AnsiColor, Style};
use anyhow::Result;
use evidence_bundle_format::printable;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const CAUTION: Style = AnsiColor::Yellow.on_default().bold();

/// A longer cell pushes its own row aside, so that one huge text does not pad every row.
const WIDEST_COLUMN: usize = 200;

static HAS_READER: AtomicBool = AtomicBool::new(true);

/// Prints to standard output, with a newline.
pub(crate) fn line(text: impl Display) -> Result<()> {
    let (stdout, text) = (anstream::stdout(), format!("{text}\n"));
    match stdout.current_choice() {
        // The stream would strip colours too, but with a system call for each uncoloured stretch.
        ColorChoice::Never => exact(&anstream::adapter::strip_str(&text).to_string()),
        _ => write(stdout, &text),
    }
}

/// Prints the very bytes of a text, with any escapes in it.
pub(crate) fn exact(text: &str) -> Result<()> {
    write(std::io::stdout(), text)
}

/// Prints one line of JSON.
pub(crate) fn json(value: &impl Serialize) -> Result<()> {
    write(std::io::stdout(), &(serde_json::to_string(value)? + "\n"))
}

/// A closed pipe is no error, and must not stop a command: a recording has to go on, and a FAIL
/// has to reach the exit code.
fn write(mut stdout: impl Write, text: &str) -> Result<()> {
    match stdout.write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {
            HAS_READER.store(false, Ordering::Relaxed)
        }
        written => written?,
    }
    Ok(())
}

/// Whether standard output is still being read. A command that only prints can stop if it is not.
pub(crate) fn has_reader() -> bool {
    HAS_READER.load(Ordering::Relaxed)
}

pub(crate) fn error(message: impl Display) {
    diagnose(BAD, "error", message);
}

pub(crate) fn warn(message: impl Display) {
    diagnose(CAUTION, "warning", message);
}

/// Prints to standard error, where standard output is another program's.
pub(crate) fn aside(text: &str) {
    // There is nowhere left to report a broken standard error.
    let _ = anstream::stderr().write_all(format!("{text}\n").as_bytes());
}

fn diagnose(style: Style, label: &str, message: impl Display) {
    aside(&format!("{style}{label}:{style:#} {}", printable(&message.to_string())));
}

/// Aligned columns, with every cell made printable. An empty `header` gives no header row.
pub(crate) fn table<Row>(header: &[&str], rows: impl IntoIterator<Item = Row>) -> String
where
    Row: IntoIterator<Item = String>,
{
    let header = Vec::from_iter(header.iter().map(|name| name.to_string()));
    let rows = rows.into_iter().map(Vec::from_iter);
    let rows = Vec::from_iter(Some(header).filter(|it| !it.is_empty()).into_iter().chain(rows));
    let width = |cell: &str| if cell.is_ascii() { cell.len() } else { cell.width() };
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for (cell, column) in rows.iter().flat_map(|row| row.iter().zip(0..)) {
        widths[column] = width(&printable(cell)).min(WIDEST_COLUMN).max(widths[column]);
    }
    let line = |row: &Vec<String>| {
        let mut line = String::with_capacity(widths.iter().map(|width| width + 2).sum());
        for (cell, widest) in row.iter().map(|cell| printable(cell)).zip(&widths) {
            line += &cell;
            line.extend(std::iter::repeat_n(' ', widest.saturating_sub(width(&cell)) + 2));
        }
        line.truncate(line.trim_end().len());
        line
    };
    Vec::from_iter(rows.iter().map(line)).join("\n")
}

/// A progress bar on standard error, drawn only on a terminal. Dropping it clears it.
pub(crate) fn progress() -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} ({eta} left)");
    ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

/// A callback that shows how many are done, of how many, until it is dropped.
pub(crate) fn show_progress() -> impl Fn(usize, usize) {
    let bar = progress();
    move |done, total| {
        bar.update(|state| state.set_len(total as u64));
        bar.set_position(done as u64);
    }
}
