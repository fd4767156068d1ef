//! The sections that are tables: files, decisions, tools, tokens and cost.

use evidence_replay::words::{duration, number};
use evidence_replay::{Account, ToolTotals};
use maud::{Markup, html};

use crate::parts::{code, step_link, table, text};

pub(crate) fn files(account: &Account) -> Markup {
    let rows = account.files.iter().map(|(path, file)| {
        let edits = account.edits(file).unwrap_or_default();
        [step_link(file.step), code(path), text(&edits), text(&file.before())]
    });
    html! {
        section #files {
            h2 { "Files changed" }
            p.aside { (account.files_caveat()) }
            (table(["Step:", "File", "Edits", "Before"], rows))
        }
    }
}

pub(crate) fn decisions(account: &Account) -> Markup {
    let mut decisions: Vec<_> = account.decisions.iter().collect();
    decisions.sort_by_key(|decision| !decision.refused);
    let rows = decisions.iter().map(|it| {
        let answer = html! { span.tag.denial[it.refused] { (it.answer) } };
        [step_link(it.step), answer, text(it.source), code(&it.subject), text(&it.grounds)]
    });
    html! {
        section #decisions {
            h2 { "Policy decisions" }
            @if decisions.is_empty() { p.aside { "No permission, approval or loop stop was recorded." } }
            (table(["Step:", "Decision", "Kind", "About", "Grounds"], rows))
        }
    }
}

pub(crate) fn tools(account: &Account) -> Markup {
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
                (table(["Tool", "Calls:", "Failed:", "Unknown:", "Time:"], rows))
            }
        }
    }
}

pub(crate) fn cost(account: &Account) -> Markup {
    let rows = account.cost_rows();
    let rows = rows.map(|[model, input, output, cost]| {
        [code(&model), text(&input), text(&output), text(&cost)]
    });
    html! {
        section #cost {
            h2 { "Tokens and cost" }
            p.aside {
                @match account.summary.tally.tokens() {
                    Some(tokens) => { "Tokens: " (tokens) "." },
                    None => "No token counts were recorded.",
                }
                @if let Some(cost) = account.cost() { " Cost: " b { (text(&cost)) } "." }
            }
            (table(["Model", "Input:", "Output:", "Cost:"], rows))
        }
    }
}
