//! Which of an event's values are text for people.

use evidence_bundle_format::schema::Content;
use evidence_bundle_format::{Body, Event};
use evidence_canonical_json::Text;
use evidence_verify::Digest;

use super::readings::{Look, in_arguments, in_value};

/// The first thing that `look` finds in what was said, done or decided. It is shown no digest, id,
/// time or name of an event's field or of a tool's argument.
pub(super) fn find_in<T>(event: &Event<'_>, look: &mut Look<'_, T>) -> Option<T> {
    use Body::*;
    let body = event.body();
    let (values, mut texts) = match body {
        JobStart(it) if it.first_job_id().is_some() => return None,
        JobStart(it) => {
            (vec![it.prompt().stored()], vec![it.agent(), it.user(), it.workspace_dir()])
        }
        ModelTurn(it) => {
            let said = [it.reply(), it.reasoning(), it.prompt()].map(Content::stored);
            ([&said[..], &[it.error()]].concat(), Vec::new())
        }
        UserTurn(it) => (vec![it.text().stored()], Vec::new()),
        ToolCall(it) => {
            let found = in_arguments(it.args().stored(), look);
            if found.is_some() {
                return found;
            }
            (vec![it.meta(), it.edits()], vec![it.name()])
        }
        ToolResult(it) => (vec![it.result().stored(), it.error(), it.rest().stored()], Vec::new()),
        Snapshot(_) | FileChange(_) => {
            (Vec::new(), body.objects().into_iter().map(|file| file.path).collect())
        }
        Permission(it) => (
            Vec::new(),
            vec![it.target(), it.reason(), it.rule(), it.tool(), it.word(), it.decision()],
        ),
        Approval(it) => (
            vec![it.answer().stored()],
            vec![it.approver(), it.rule_id(), it.tool(), it.decision()],
        ),
        LoopGuard(it) => (Vec::new(), vec![it.summary(), it.reason()]),
        Audit(it) => (Vec::new(), vec![it.action(), it.outcome()]),
        Gap(it) => (Vec::new(), vec![it.reason()]),
        JobEnd(it) => {
            let outputs =
                it.outputs().into_iter().flat_map(|(name, file)| [Some(name), file.path()]);
            (vec![it.error()], [it.summary()].into_iter().chain(outputs).collect())
        }
        Redaction(_) | Truncated(_) => return None,
        Unknown(data) => {
            return in_arguments(data, &mut |text| {
                look(text).filter(|_| text.parse::<Digest>().is_err())
            });
        }
    };
    let found = values.into_iter().find_map(|value| in_value(value, look));
    found.or_else(|| texts.drain(..).flatten().find_map(|text| look(&text)))
}

pub(super) fn tool_of(body: Body<'_>) -> Option<Text> {
    match body {
        Body::ToolCall(it) => it.name(),
        Body::ToolResult(it) => it.name(),
        Body::Permission(it) => it.tool(),
        Body::Approval(it) => it.tool(),
        Body::Snapshot(it) => it.tool(),
        Body::FileChange(it) => it.tool(),
        _ => None,
    }
}
