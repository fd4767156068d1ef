//! A report as CSV, in which recorded text stays text.

use evidence_verify::printable;

use crate::{JobRow, Report};

/// The first characters that make a cell a formula or an error such as `#N/A`, with the full-width
/// forms that some spreadsheets accept. A leading apostrophe is here because it would be dropped.
const SPECIAL_STARTS: [char; 10] = ['=', '+', '-', '@', '＝', '＋', '－', '＠', '#', '\''];
/// The words that a number, a time or a date may have. A month may be cut to three letters.
const NUMERIC_WORDS: &str = "e am pm january february march april may june july august september \
                             october november december";

const FIGURES: [&str; 19] = [
    "durationMs",
    "toolCalls",
    "toolErrors",
    "denials",
    "approvals",
    "filesChanged",
    "inputTokens",
    "outputTokens",
    "cacheReadTokens",
    "cacheWriteTokens",
    "totalTokens",
    "cost",
    "currency",
    "otherCosts",
    "costComplete",
    "countsIncomplete",
    "usageIncomplete",
    "mayHaveChangedMore",
    "day",
];

impl Report {
    /// A header, and one row for each job that counts. What is not known is an empty cell.
    pub fn csv(&self) -> String {
        let mut table = csv::Writer::from_writer(Vec::new());
        let header = Vec::from_iter(JobRow::LABELS.into_iter().chain(FIGURES).map(str::to_owned));
        for row in [header].into_iter().chain(self.jobs.iter().map(cells)) {
            // Writing rows of one length to memory cannot fail.
            _ = table.write_record(row);
        }
        String::from_utf8_lossy(&table.into_inner().unwrap_or_default()).into_owned()
    }
}

fn cells(job: &JobRow) -> Vec<String> {
    let it = &job.figures;
    let texts = job.texts.iter().map(|text| as_text(text.as_deref().unwrap_or_default()));
    let counts =
        [it.tool_calls, it.tool_errors, it.denials, it.approvals, it.files_changed].map(Some);
    let counts = [job.duration_ms]
        .into_iter()
        .chain(counts)
        .chain(it.usage.counts().map(|(_, tokens)| tokens));
    let counts = counts.map(|count| count.map(|count| count.to_string()).unwrap_or_default());
    let mut amounts = it.cost.totals.iter();
    let cost = amounts.next().map(|(currency, sum)| [sum.to_string(), as_text(currency)]);
    let others =
        Vec::from_iter(amounts.map(|(currency, sum)| format!("{sum} {currency}"))).join(" + ");
    let flags =
        [it.cost.complete, it.counts_incomplete, it.usage_incomplete, it.may_have_changed_more];
    let rest = cost
        .unwrap_or_default()
        .into_iter()
        .chain([as_text(&others)])
        .chain(flags.map(|it| it.to_string()));
    let day = job.began.map(|began| began.day().to_string()).unwrap_or_default();
    texts.chain(counts).chain(rest).chain([day]).collect()
}

/// Puts an apostrophe before what a spreadsheet would take for a formula, a number or a date. In
/// many countries it starts a new cell at each semicolon too.
fn as_text(recorded: &str) -> String {
    let text = printable(recorded);
    let pieces =
        text.split(';').map(|piece| format!("{}{piece}", if is_value(piece) { "'" } else { "" }));
    Vec::from_iter(pieces).join(";")
}

fn is_value(cell: &str) -> bool {
    let cell = cell.trim_start_matches(|next: char| next.is_whitespace() || next == '"');
    let cell = cell.trim_end().to_ascii_lowercase();
    let mut words =
        cell.split(|next: char| next.is_ascii_digit() || " .,:/-+%$€£()".contains(next));
    let is_numeric = |word: &str| {
        let fits = |known: &str| known == word || (word.len() > 2 && known.starts_with(word));
        word.is_empty() || NUMERIC_WORDS.split(' ').any(fits)
    };
    cell.starts_with(SPECIAL_STARTS)
        || (cell.contains(|next: char| next.is_ascii_digit()) && words.all(is_numeric))
        || ["true", "false"].contains(&cell.as_str())
}
