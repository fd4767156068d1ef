//! The job at a glance: who ran, how much it did, what was asked and how it ended.

use evidence_replay::words::{count, duration, number};
use evidence_replay::{Account, Inspection, Message};
use evidence_verify::schema::JobEnd;
use maud::{Markup, html};

use crate::medium::Medium;
use crate::parts::{code, quote, table, text};

pub(crate) fn heading(job: &Inspection) -> Markup {
    let account = job.replay().account();
    let summary = &account.summary;
    html! {
        header {
            h1 { span { "Job " } (code(summary.job_id.as_deref().unwrap_or_default())) }
            dl.facts {
                @for (label, value) in job.facts() { div { dt { (label) } dd { (text(&value)) } } }
            }
            @if let Some(gaps) = account.gaps() {
                p.notice.caution { b { "The record is incomplete. " } (gaps) }
            }
            (figures(account))
        }
    }
}

fn figures(account: &Account) -> Markup {
    let (summary, tally) = (&account.summary, &account.summary.tally);
    let alarming = |count: u64, tone| (Some(tally.figure(count)), (count > 0).then_some(tone));
    let rare = |count: u64, tone| ((count > 0).then(|| tally.figure(count)), Some(tone));
    let [turns, calls] = tally.turns_and_calls();
    let figures = [
        ("Duration", (summary.duration_ms.map(duration), None)),
        ("Model turns", (Some(turns), None)),
        ("Failed turns", rare(tally.model_errors, "error")),
        ("Tool calls", (Some(calls), None)),
        ("Failed calls", alarming(tally.tool_errors, "error")),
        ("Calls without a result", rare(tally.unanswered_calls, "caution")),
        ("Outcome unknown", rare(tally.tool_outcomes_unknown + tally.unpaired_calls, "caution")),
        ("Obscured calls", rare(tally.obscured_calls, "denial")),
        ("Denials", alarming(tally.decisions().denied, "denial")),
        ("Unclear decisions", rare(tally.unclear_decisions, "caution")),
        ("Files changed", (Some(summary.files_in_words()), None)),
        ("Tokens", (tally.total_tokens(), None)),
    ];
    html! {
        dl.card.figures {
            @for (label, (value, tone)) in figures {
                @if let Some(value) = value { div class=[tone] { dt { (label) } dd { (value) } } }
            }
        }
    }
}

pub(crate) fn exchange(account: &Account, medium: Medium) -> Markup {
    let summary = &account.summary;
    let end = account.end();
    html! {
        section #exchange {
            .pair {
                .card {
                    h2 { "What was asked" }
                    @match (&account.prompt, &summary.prompt_digest, summary.prompt_chars) {
                        (Some(prompt), ..) => (message("The prompt", prompt, medium)),
                        (None, Some(digest), Some(length @ 1..)) => p.aside {
                            "The prompt (" (count(length, "character"))
                            ") was recorded only as its SHA-256 digest: " (code(&digest.to_string()))
                        },
                        _ => p.aside { "No prompt was recorded." },
                    }
                }
                .card {
                    h2 { @if end.is_some() { "How it ended" } @else { "So far" } }
                    @if let Some(error) = &summary.error { .error { (quote(error)) } }
                    @if let Some(summary) = end.and_then(JobEnd::summary).filter(|it| !it.is_empty()) {
                        (quote(&summary))
                        p.aside { "The job’s own summary" }
                    }
                    @match &account.last_reply {
                        Some(reply) => (message("The model’s last words", reply, medium)),
                        None => p.aside { "No reply of the model was recorded." },
                    }
                }
            }
            @if let Some(end) = end { (outputs(end, medium)) }
        }
    }
}

fn message(title: &str, message: &Message, medium: Medium) -> Markup {
    html! {
        (quote(&message.text))
        p.aside { (title) ", at step " (medium.step_link(message.step)) @if message.clipped { " (clipped)" } }
    }
}

fn outputs(end: JobEnd<'_>, medium: Medium) -> Markup {
    let rows = end.outputs().into_iter().map(|(name, output)| {
        let digest = output.sha256().map(|digest| code(&digest.to_string()));
        let digest = digest.unwrap_or(html! { "the file was missing" });
        let size = html! { (output.size().map(number).unwrap_or_default()) };
        [text(&name), code(&output.path().unwrap_or_default()), size, digest]
    });
    table(medium, ["Declared output", "Path", "Bytes:", "SHA-256"], rows)
}
