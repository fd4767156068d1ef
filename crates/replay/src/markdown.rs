//! Markdown in which recorded text stays text: it appears only inside code spans and code blocks.

use evidence_bundle_format::{printable, printable_lines};

/// A document, built block by block. Only [`quote`](Self::quote) takes untrusted text as it is.
#[derive(Debug, Default)]
pub(crate) struct Markdown(String);

impl Markdown {
    pub(crate) fn block(&mut self, markdown: impl AsRef<str>) {
        self.0.extend([markdown.as_ref(), "\n\n"]);
    }

    /// An indented code block, which unlike a fenced one cannot be closed from within.
    pub(crate) fn quote(&mut self, untrusted: &str) {
        let text = printable_lines(untrusted);
        let lines: Vec<_> =
            text.trim_matches('\n').lines().map(|line| format!("    {line}")).collect();
        self.block(lines.join("\n"));
    }

    /// A table, unless it has no rows. A heading that ends in `:` has its column set to the right.
    pub(crate) fn table<const COLUMNS: usize>(
        &mut self,
        headings: [&str; COLUMNS],
        rows: impl IntoIterator<Item = [String; COLUMNS]>,
    ) {
        let rows: Vec<_> = rows.into_iter().map(|row| format!("| {} |", row.join(" | "))).collect();
        if !rows.is_empty() {
            let names = headings.map(|name| name.trim_end_matches(':')).join(" | ");
            let rules = headings.map(|name| if name.ends_with(':') { "--:" } else { "---" });
            self.block(format!("| {names} |\n|{}|\n{}", rules.join("|"), rows.join("\n")));
        }
    }

    pub(crate) fn finish(mut self) -> String {
        self.0.pop();
        self.0
    }
}

/// Untrusted text as a code span for a table's cell.
///
/// Renderers disagree on a `|` that follows a backslash, so that pair is set outside the span.
pub(crate) fn cell(untrusted: &str) -> String {
    let parts = untrusted.split(r"\|").map(|part| code(part).replace('|', r"\|"));
    parts.collect::<Vec<_>>().join(r"\\\|")
}

/// Untrusted text as a code span, whose fence is longer than any run of backticks in it.
pub(crate) fn code(untrusted: &str) -> String {
    let text = printable(untrusted);
    if text.is_empty() {
        return String::new();
    }
    match text.split(|character| character != '`').map(str::len).max().unwrap_or(0) {
        0 => format!("`{text}`"),
        longest => format!("{0} {text} {0}", "`".repeat(longest + 1)),
    }
}
