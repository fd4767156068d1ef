use std::path::PathBuf;
use std::sync::mpsc;

use anyhow::{Context as _, Result};
use evidence_index::{Entry, Filter, Match, Matcher, interpret};
use evidence_report::{Choice, Figures, Reading, Report};
use evidence_verify::format::audit::NamedJob;
use evidence_verify::{Event, Source, Timestamp, Verifier, printable};

use super::filters::{Filters, listing_error};
use super::verdicts::{Conclusion, indented};
use super::verifier_options::VerifierOptions;
use super::view::write_page;
use super::walk::walk;
use crate::context::{Context, Outcome, usage_error};
use crate::output;

/// Verify jobs, and total their failures, decisions, files and cost by agent
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence report --since 30d
  kurahi evidence report february.zip --trust-file keys.txt --out february.html
  kurahi evidence report exports/ --agent billing --csv > jobs.csv

Only verified jobs are counted, and the others are named. The exit code is 1 if any fails.")]
pub(crate) struct Args {
    /// What to report on: a bundle, a pack, a folder of zips, a job id, or an archive's folder or
    /// URL [default: the state folder]
    #[arg(value_name = "TARGET")]
    targets: Vec<PathBuf>,
    /// Print a header and one row for each job
    #[arg(long)]
    csv: bool,
    /// Also write a page to print, with charts by day. It replaces no file but an earlier page
    #[arg(long, value_name = "PAGE.html")]
    out: Option<PathBuf>,
    #[command(flatten)]
    filters: Box<Filters>,
    #[command(flatten)]
    options: VerifierOptions,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        if self.csv && context.json {
            return Err(usage_error("give either --csv or --json"));
        }
        if self
            .out
            .as_ref()
            .and_then(|out| out.extension())
            .is_some_and(|it| it.eq_ignore_ascii_case("csv"))
        {
            return Err(usage_error(
                "--out writes a web page; for a spreadsheet, use --csv > FILE",
            ));
        }
        let filter = self.filters.parse()?;
        let verifier = self.options.verifier()?;
        let report = report(context, &verifier, &self.targets, &filter, self.filters.in_words())?;

        if let Some(out) = &self.out {
            write_page(out, &report.page())
                .with_context(|| format!("cannot write {}", out.display()))?;
            output::aside(&format!("Wrote {}", printable(&out.display().to_string())));
        }
        if self.csv {
            output::exact(&report.csv())?;
            output::aside(&remarks(&report));
        } else {
            context.print(&report, || format!("{}\n\n{}", table(&report), remarks(&report)))?;
        }
        Ok(Outcome::success_if(report.passed))
    }
}

/// `in_words` is `None` if no filter was given.
fn report(
    context: &Context,
    verifier: &Verifier,
    targets: &[PathBuf],
    filter: &Filter,
    in_words: Option<String>,
) -> Result<Report> {
    // Which job the start of an id means is known only once all have been read.
    let but_parent = Filter { parent: None, ..filter.clone() };
    let (now, (found, entries)) = (Timestamp::now(), mpsc::channel());
    let read = |verifier: &Verifier, source: Source<'_>| {
        let mut matcher = in_words.is_some().then(|| Matcher::new(&but_parent));
        let observe = |event: &Event<'_>| matcher.iter_mut().for_each(|it| it.observe(event));
        let (verdict, mut reading) = Reading::of(verifier, source, None, observe);
        if let Some(matcher) = matcher {
            _ = found.send(matcher.finish(&verdict, now).map(|(answer, entry)| {
                reading.choice = match answer {
                    Match::Yes => Choice::Yes,
                    Match::Maybe => Choice::Maybe,
                    Match::No => Choice::No,
                };
                entry
            }));
        }
        (verdict, reading)
    };
    let (mut all, mut notes) = (Vec::new(), Vec::new());
    // Each entry is copied, so that the worker thread's memory is freed and not held in small
    // pieces.
    let mut keep = || all.extend(entries.try_iter().map(|entry| entry.map(|it| Entry::clone(&it))));
    let mut survey = walk(context, verifier, targets, &read, &mut |_| {
        keep();
        Ok(())
    })?;
    keep();
    if in_words.is_some() {
        let all: Result<Vec<_>, _> = all.into_iter().collect();
        let parent;
        (parent, notes) = all.and_then(|all| interpret(all, filter, now)).map_err(listing_error)?;
        parent.inspect(|parent| survey.choose_children(parent));
    }
    survey.retain_noted(|job| may_pass(job, filter, now));
    let mut report = Report::of(survey, filter.limit.map(|limit| limit as usize), now);
    report.notes.extend(notes.iter().map(|note| printable(note).into_owned()));
    report.filters = in_words;
    Ok(report)
}

/// Whether a job without a log may be among those that were asked for.
fn may_pass(job: &NamedJob, filter: &Filter, now: Timestamp) -> bool {
    let agents = job.agent.as_ref().zip(filter.agent.as_ref());
    agents.is_none_or(|(own, wanted)| own == wanted)
        && job.ended_at.zip(filter.since).is_none_or(|(end, since)| end >= since.first(now))
}

fn table(report: &Report) -> String {
    let headings = ["Agent"].into_iter().chain(Figures::HEADINGS).map(str::to_uppercase);
    let headings = Vec::from_iter(headings);
    let rows = report.rows().chain([("All agents".to_owned(), &report.total)]);
    let rows = rows.map(|(name, figures)| [name].into_iter().chain(figures.in_words()));
    output::table(&Vec::from_iter(headings.iter().map(String::as_str)), rows)
}

/// What the figures are of and what they leave out, and last the verdict.
fn remarks(report: &Report) -> String {
    let mut lines = Vec::from_iter(report.period().map(|period| format!("Period: {period}")));
    lines.extend(
        report
            .checked
            .iter()
            .map(|it| printable(&format!("{}: {}", it.name, it.verdict)).into_owned()),
    );
    if !report.uncounted.is_empty() {
        lines.push(format!("Not counted:{}", indented(&report.uncounted)));
    }
    lines.extend(report.notes.iter().map(|note| format!("Note: {note}")));
    lines.push(Conclusion::new(report.passed, report.reason()).line());
    lines.join("\n")
}
