//! The sections that are tables: files, decisions, tools, tokens and cost.

use evidence_replay::words::{duration, number};
use evidence_replay::{Account, ToolTotals};
use maud::{Markup, html};

use crate::medium::Medium;
use crate::parts::{code, table, text};

pub(crate) fn files(account: &Account, medium: Medium) -> Markup {
    let rows = account.files().iter().map(|(path, file)| {
        let [edits, before, after] =
            [file.edits(), file.before(), file.after()].map(|it| text(&it));
        [medium.step_link(file.step), code(path), text(file.status().name()), edits, before, after]
    });
    html! {
        section #files {
            h2 { "Files changed" }
            p.aside { (account.files_caveat()) }
            (table(medium, ["Step:", "File", "Changed", "Edits", "Before", "After"], rows))
        }
    }
}

pub(crate) fn decisions(account: &Account, medium: Medium) -> Markup {
    let mut decisions: Vec<_> = account.decisions.iter().collect();
    // Where not all fit, what a person approved matters more than what a rule allowed.
    decisions.sort_by_key(|decision| (!decision.is_notable(), decision.source == "permission"));
    let rows = decisions.iter().map(|it| {
        let answer = html! { span.tag.denial[it.refused] { (it.answer) } };
        [medium.step_link(it.step), answer, text(it.source), code(&it.subject), text(&it.grounds)]
    });
    html! {
        section #decisions {
            h2 { "Policy decisions" }
            @if decisions.is_empty() { p.aside { "No permission, approval or loop stop was recorded." } }
            (table(medium, ["Step:", "Decision", "Kind", "About", "Grounds"], rows))
        }
    }
}

pub(crate) fn tools(account: &Account, medium: Medium) -> Markup {
    let tools = ToolTotals::of(&account.calls);
    let rows = tools.iter().map(|tool| {
        let figure = |count| html! { @if count > 0 { (number(count)) } };
        let time = text(&tool.duration_ms.map(duration).unwrap_or_default());
        [code(tool.name), figure(tool.calls), figure(tool.failed), figure(tool.unknown), time]
    });
    html! {
        @if !tools.is_empty() {
            section #tools {
                h2 { "Tools run" }
                @if account.summary.tally.counts_incomplete { p.aside { "Only the calls that the log has are counted here." } }
                (table(medium, ["Tool", "Calls:", "Failed:", "Unknown:", "Time:"], rows))
            }
        }
    }
}

pub(crate) fn cost(account: &Account, medium: Medium) -> Markup {
    let rows = account.summary.cost.rows().map(|[model, input, output, read, write, cost]| {
        [code(&model), text(&input), text(&output), text(&read), text(&write), text(&cost)]
    });
    html! {
        section #cost {
            h2 { "Tokens and cost" }
            p.aside {
                @match account.summary.tally.tokens() {
                    Some(tokens) => { "Tokens: " (tokens) "." },
                    None => "No token counts were recorded.",
                }
                " Cost: " b { (text(&account.summary.cost_in_words())) } "."
            }
            (table(medium, ["Model", "Input:", "Output:", "Cache read:", "Cache write:", "Cost:"], rows))
        }
    }
}
