//! Which of an event's values are text for people, and which such text a log lacks.

use evidence_bundle_format::schema::Content;
use evidence_bundle_format::{Body, Event};
use evidence_canonical_json::{Document, Kind, Text, Value, utf16_len};
use evidence_verify::Digest;

type Look<'a, T> = dyn FnMut(&str) -> Option<T> + 'a;

/// The first thing that `look` finds in what was said, done or decided. It is shown no digest, id,
/// time or name of a field.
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
            let args = it.args().stored();
            // Some hosts give arguments as JSON in a string, and gateways clip them to one.
            let found = match args.as_str().filter(|text| is_like_json(text)) {
                Some(json) => in_json_text(&json, look),
                None => in_value(args, look),
            };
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
            return in_value(data, &mut |text| {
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

/// Looks at the strings and numbers at any depth, in the order written.
fn in_value<T>(mut value: Value<'_>, look: &mut Look<'_, T>) -> Option<T> {
    let mut pending = Vec::new();
    loop {
        let found = match value.kind() {
            Kind::Null | Kind::Bool => None,
            Kind::Number => look(value.source()),
            Kind::String => in_string(&value.as_str()?, look),
            Kind::Array | Kind::Object => {
                let start = pending.len();
                pending.extend(value.items().chain(value.members().map(|(_, member)| member)));
                pending[start..].reverse();
                as_command_line(value).and_then(|line| look(&line))
            }
        };
        if found.is_some() {
            return found;
        }
        value = pending.pop()?;
    }
}

/// A person reads `["rm", "-rf", "build"]` as `rm -rf build`.
fn as_command_line(list: Value<'_>) -> Option<String> {
    let words: Vec<_> = list.items().map(Value::as_str).collect::<Option<_>>()?;
    (words.len() > 1).then(|| words.join(" "))
}

/// A structured result is stored as JSON in a string, so its own strings are escaped once more.
fn in_string<T>(text: &str, look: &mut Look<'_, T>) -> Option<T> {
    look(text).or_else(|| {
        (is_like_json(text) && text.contains('\\')).then(|| in_json_text(text, look))?
    })
}

fn is_like_json(text: &str) -> bool {
    let inside = text.trim_start_matches(['{', '[', ' ', '\n', '\r', '\t']);
    text.starts_with(['{', '[']) && inside.starts_with('"')
}

/// Looks at the values of JSON that may break off anywhere.
fn in_json_text<T>(mut json: &str, look: &mut Look<'_, T>) -> Option<T> {
    loop {
        let (between, rest) = json.split_once('"').unwrap_or((json, ""));
        let mut is_escaped = false;
        let end = rest.find(|character| {
            let ends = character == '"' && !is_escaped;
            is_escaped = character == '\\' && !is_escaped;
            ends
        });
        let (string, after) = end.map_or((rest, ""), |end| (&rest[..end], &rest[end + 1..]));
        let is_name = after.trim_start().starts_with(':');
        let found = look(between.trim_matches([':', ',', '{', '}', '[', ']', ' ']));
        let found = found.or_else(|| if is_name { None } else { look(&unescaped(string)) });
        if found.is_some() || after.is_empty() {
            return found;
        }
        json = after;
    }
}

/// A cut may have fallen within the last escape, which is then left out.
fn unescaped(string: &str) -> String {
    let read = |part: &str| {
        Some(Document::parse(format!("\"{part}\"")).ok()?.root().as_str()?.into_owned())
    };
    let cut = || read(string[..string.rfind('\\')?].trim_end_matches('\\'));
    read(string).or_else(cut).unwrap_or_else(|| string.to_owned())
}

/// How many prompts and replies this event has only a digest of, or only the start.
pub(crate) fn unstored_texts(body: Body<'_>) -> u64 {
    let lacks = |text: Content<'_>, kept: usize| {
        let was_longer = text.chars().map(|chars| chars > kept as u64);
        u64::from(text.stored().is_null() && was_longer.unwrap_or(text.digest().is_some()))
    };
    match body {
        Body::JobStart(start) if start.first_job_id().is_none() => lacks(start.prompt(), 0),
        Body::UserTurn(turn) => lacks(turn.text(), 0),
        Body::Approval(approval) => lacks(approval.answer(), 0),
        Body::ModelTurn(turn) => {
            let kept = turn.excerpt().stored().as_str().map_or(0, |start| utf16_len(&start));
            lacks(turn.text(), kept) + lacks(turn.reasoning(), 0) + lacks(turn.prompt(), 0)
        }
        _ => 0,
    }
}

/// An excerpt does not count, because it stands for a reply that was not stored.
pub(crate) fn has_clipped_text(event: &Event<'_>) -> bool {
    let mut flags = event.data.members().filter(|(_, value)| value.is_true());
    flags.any(|(name, _)| {
        name.as_str().is_some_and(|it| it.ends_with("Clipped") && it != "excerptClipped")
    })
}
