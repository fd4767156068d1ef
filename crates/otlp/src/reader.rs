//! From a span to its note, by the tables of the dialects.

use std::borrow::Cow;
use std::collections::VecDeque;

use evidence_canonical_json::{Document, Kind, Value};
use evidence_hash_chain::Digest;
use evidence_recorder::{
    Error, ModelTurn, Payload, Stage, Staged, ToolCall, ToolOutcome, ToolResult, Usage,
};

use crate::dialects;
use crate::messages::{self, Message, RequestedCall};
use crate::note::{Note, Parent, Role, SpanId};
use crate::place::{Place, count, first, name, value_of};
use crate::wire::{KeyValue, Span};

/// How many calls that a model asked for are remembered, to give their ids to their spans.
const MAX_REQUESTED_CALLS: usize = 256;
const NANOS_PER_MILLI: f64 = 1e6;

/// Reads the spans of one trace.
pub(crate) struct Reader {
    stage: Stage,
    requested: VecDeque<RequestedCall>,
    /// The last prompt, which each turn repeats.
    prompt: Option<(Digest, Staged)>,
}

pub(crate) fn span_id(bytes: &[u8]) -> Option<SpanId> {
    Some(SpanId::from_be_bytes(bytes.try_into().ok()?))
}

pub(crate) fn role(span: &Span) -> Role {
    let fits = |value: &str, pattern: &&str| {
        pattern.strip_prefix('*').map_or(value == *pattern, |end| value.ends_with(end))
    };
    let mut roles = dialects::ROLES.iter().filter(|(key, patterns, _)| {
        value_of(&span.attributes, key)
            .is_some_and(|value| patterns.iter().any(|pattern| fits(&value, pattern)))
    });
    let is_work = !dialects::NOT_WORK.iter().any(|name| name.as_bytes() == span.name);
    roles.next().filter(|_| is_work).map_or(Role::Other, |(.., role)| *role)
}

impl Reader {
    pub(crate) fn new(stage: Stage) -> Self {
        Self { stage, requested: VecDeque::new(), prompt: None }
    }

    pub(crate) fn note(&mut self, resource: &[KeyValue], span: &Span) -> Result<Note, Error> {
        let (role, error) = (role(span), error(span));
        let named = |places: &[Place]| name(places, span).map(|name| self.stage.name(&name));
        let mut note = Note {
            id: span_id(&span.span_id).unwrap_or_default(),
            parent: match span_id(&span.parent_span_id).filter(|id| *id != 0) {
                Some(_) if span.has_remote_parent() => Parent::Remote,
                parent => parent.map_or(Parent::None, Parent::Span),
            },
            role,
            start: span.start_time_unix_nano,
            end: span.end_time_unix_nano.max(span.start_time_unix_nano),
            session: named(dialects::SESSION),
            user: named(dialects::USER),
            ..Note::default()
        };
        let own_name = String::from_utf8_lossy(&span.name);
        let tool = name(dialects::TOOL, span)
            .unwrap_or_else(|| own_name.trim_start_matches("execute_tool ").into());
        if role != Role::Other {
            note.agent = named(dialects::AGENT);
            note.name = match role {
                Role::Tool => Some(self.stage.name(&tool)),
                Role::Chain => Some(self.stage.name(&own_name)),
                _ => named(dialects::WORKFLOW),
            };
            let service = value_of(resource, "service.name")
                .filter(|name| !name.starts_with("unknown_service"));
            note.service = service.map(|name| self.stage.name(&name));
            note.response_id = named(dialects::RESPONSE_ID);
            note.input_tokens = count(dialects::INPUT_TOKENS, span);
        }
        if matches!(role, Role::Agent | Role::Model) {
            let input = messages::read(dialects::INPUT, span);
            let asked = input.iter().rposition(Message::is_users);
            note.history =
                asked.map(|asked| messages::work_in(&input[asked + 1..])).unwrap_or_default();
            note.prompt = asked
                .and_then(|asked| input[asked].text.as_deref())
                .map(|text| self.prompt(text))
                .transpose()?;
        }
        let cause = error.as_deref().filter(|error| !error.is_empty());
        match role {
            // A turn has no other way to say that it failed.
            Role::Model => {
                note.steps.push(self.turn(span, cause.or(error.as_ref().map(|_| "failed")))?)
            }
            Role::Tool => note.steps.extend(self.call(span, &tool, error.is_some(), cause)?),
            _ => {}
        }
        // Of a span that is not an agent's, no text is kept.
        note.error = error.map(|error| match role {
            Role::Other => String::new(),
            _ => self.stage.message(&error),
        });
        Ok(note)
    }

    fn prompt(&mut self, text: &str) -> Result<Staged, Error> {
        let digest = Digest::of(text);
        let staged = match self.prompt.take().filter(|(last, _)| *last == digest) {
            Some((_, staged)) => staged,
            None => self.stage.prompt(text)?,
        };
        Ok(self.prompt.insert((digest, staged)).1.clone())
    }

    fn turn(&mut self, span: &Span, error: Option<&str>) -> Result<Staged, Error> {
        let (mut text, mut reasoning, mut has_content) = (None, None, false);
        for message in messages::read(dialects::OUTPUT, span) {
            messages::append(&mut text, message.text);
            messages::append(&mut reasoning, message.reasoning);
            has_content |= message.calls.iter().any(|call| call.arguments.is_some());
            self.requested.extend(message.calls);
        }
        self.requested.drain(..self.requested.len().saturating_sub(MAX_REQUESTED_CALLS));
        let names = [dialects::PROVIDER, dialects::MODEL, dialects::STOP_REASON]
            .map(|places| name(places, span));
        let [provider, model, stop_reason] = names.each_ref().map(Option::as_deref);
        let turn = ModelTurn {
            text: text.as_deref().unwrap_or_default(),
            reasoning: reasoning.as_deref().unwrap_or_default(),
            usage: usage(span),
            provider,
            model,
            stop_reason,
            error,
            ..ModelTurn::default()
        };
        self.stage.model_turn(&turn, has_content || text.is_some())
    }

    fn call(
        &mut self,
        span: &Span,
        tool: &str,
        failed: bool,
        error: Option<&str>,
    ) -> Result<[Staged; 2], Error> {
        let (place, hidden) = dialects::ADK_HIDDEN;
        let is_sent =
            |text: &Cow<'_, str>| text != hidden || place.read(span).is_none_or(|it| it != hidden);
        let [arguments, result] = [dialects::ARGUMENTS, dialects::RESULT]
            .map(|places| first(places, span).filter(is_sent));

        let id = name(dialects::CALL_ID, span).map(Cow::into_owned);
        let requested = self.take_requested(id.as_deref(), tool, arguments.as_deref());
        let id = id.or(requested.id).unwrap_or_else(|| const_hex::encode(&span.span_id));
        // Some frameworks send a lone argument without its name.
        let arguments = match (arguments, requested.arguments) {
            (Some(own), Some(asked)) if is_only_member(&own, &asked) => Some(asked.into()),
            (own, _) => own,
        };
        let [arguments, result] = [arguments, result.map(with_text_parts)];
        let [parsed_arguments, parsed_result] =
            [&arguments, &result].map(|text| Document::parse(text.as_deref()?).ok());

        let call =
            ToolCall::new(&id, tool, payload(arguments.as_deref(), parsed_arguments.as_ref()));
        let (start, end) = (span.start_time_unix_nano, span.end_time_unix_nano);
        let nanos = end.checked_sub(start).filter(|_| start > 0);
        let result = ToolResult {
            outcome: if failed { ToolOutcome::Failed } else { ToolOutcome::Ok },
            duration_ms: nanos.map(|nanos| (nanos as f64 / NANOS_PER_MILLI).round()),
            error,
            ..ToolResult::new(&id, tool, payload(result.as_deref(), parsed_result.as_ref()))
        };
        Ok([self.stage.tool_call(&call)?, self.stage.tool_result(&result)?])
    }

    /// The request with this id or these arguments, or else the only one for this tool.
    fn take_requested(
        &mut self,
        id: Option<&str>,
        tool: &str,
        arguments: Option<&str>,
    ) -> RequestedCall {
        let canonical = |json: Option<&str>| Some(Document::parse(json?).ok()?.root().canonical());
        let requested = &self.requested;
        let mut of_tool =
            (0..requested.len()).filter(|&at| requested[at].name.as_deref() == Some(tool));
        let place = if id.is_some() {
            of_tool.find(|&at| requested[at].id.as_deref() == id)
        } else {
            let own = canonical(arguments);
            let is_same =
                |&at: &usize| own.is_some() && canonical(requested[at].arguments.as_deref()) == own;
            of_tool
                .clone()
                .find(is_same)
                .or_else(|| of_tool.next().filter(|_| of_tool.next().is_none()))
        };
        place.and_then(|place| self.requested.remove(place)).unwrap_or_default()
    }
}

fn is_only_member(text: &str, object: &str) -> bool {
    Document::parse(object).is_ok_and(|object| {
        let mut members = object.root().members();
        members.next().is_some_and(|(_, value)| value.is_str(text)) && members.next().is_none()
    })
}

/// A list of text parts, put where the recorder looks for a result's text.
fn with_text_parts(result: Cow<'_, str>) -> Cow<'_, str> {
    let is_text = |part: Value<'_>| {
        part.get("text").is_some()
            && part.members().count() == 1 + usize::from(part.get("type").is_some())
    };
    let are_texts = |list: Document<'_>| {
        list.root().items().next().is_some() && list.root().items().all(is_text)
    };
    match result.starts_with('[') && Document::parse(&*result).is_ok_and(are_texts) {
        true => format!("{{\"content\":{result}}}").into(),
        false => result,
    }
}

/// Frameworks send a structured value as JSON, and some quote a plain text too.
fn payload<'a>(text: Option<&'a str>, parsed: Option<&'a Document<'a>>) -> Payload<'a> {
    let parsed = parsed
        .map(Document::root)
        .filter(|json| matches!(json.kind(), Kind::Object | Kind::Array | Kind::String));
    parsed.map(Payload::Parsed).or(text.map(Payload::Text)).unwrap_or_default()
}

/// Why a span failed, if it did. The reason may be empty.
fn error(span: &Span) -> Option<Cow<'_, str>> {
    let (status, kind) = (span.failure(), name(dialects::ERROR_TYPE, span));
    let says_so = || {
        dialects::FAILED
            .iter()
            .any(|(place, value)| place.read(span).is_some_and(|it| it == *value))
    };
    (status.is_some() || kind.is_some() || says_so()).then(|| {
        // A status may hold a whole stack trace, so the exception's own message comes first.
        let causes = [name(dialects::ERROR_MESSAGE, span), status, kind];
        causes.into_iter().flatten().find(|cause| !cause.is_empty()).unwrap_or_default()
    })
}

fn usage(span: &Span) -> Option<Usage> {
    let kinds = [
        dialects::INPUT_TOKENS,
        dialects::OUTPUT_TOKENS,
        dialects::CACHE_READ_TOKENS,
        dialects::CACHE_WRITE_TOKENS,
        dialects::TOTAL_TOKENS,
    ];
    let [input, output, cache_read, cache_write, total] = kinds.map(|places| count(places, span));
    let cached = cache_read.unwrap_or(0).saturating_add(cache_write.unwrap_or(0));
    // Every turn has some input, so a count of zero means that the framework did not know it.
    let Some(sent) = input.filter(|input| *input > 0 || cached > 0) else {
        return Some(Usage { output, total, ..Usage::default() })
            .filter(|_| output.max(total) > Some(0));
    };
    // A count of zero may be left out.
    let output = output.unwrap_or(0);
    // The input includes cached tokens, unless the other counts show that it cannot.
    let is_apart =
        sent < cached || total == Some(sent.saturating_add(cached).saturating_add(output));
    let input = Some(if is_apart { sent } else { sent - cached });
    Some(Usage { input, output: Some(output), cache_read, cache_write, total })
}
