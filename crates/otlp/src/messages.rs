//! A span's messages, brought to one form.

use std::collections::BTreeMap;

use evidence_canonical_json::{Document, Kind, Value};

use crate::dialects::{self, Messages};
use crate::note::Work;
use crate::place::{is_hidden, value_of};
use crate::wire::Span;

#[derive(Debug, Default)]
pub(crate) struct Message {
    role: String,
    /// `None` if it has no text, or that was not sent.
    pub(crate) text: Option<String>,
    pub(crate) reasoning: Option<String>,
    pub(crate) calls: Vec<RequestedCall>,
    /// How many results of tools it holds.
    results: usize,
    /// Whether it has something from the user, even if that was not sent.
    has_own_parts: bool,
}

/// A call that a model asked for.
#[derive(Debug, Default)]
pub(crate) struct RequestedCall {
    pub(crate) id: Option<String>,
    pub(crate) name: Option<String>,
    /// As JSON.
    pub(crate) arguments: Option<String>,
}

/// The messages in the first of these places that has any.
pub(crate) fn read(places: &[Messages], span: &Span) -> Vec<Message> {
    let read = |place: &Messages| match *place {
        Messages::Json(place) => place.read(span).map(|text| of_json(&text)).unwrap_or_default(),
        Messages::Parts(place) => {
            Vec::from_iter(place.read(span).map(|text| Message::of_parts("assistant", &text)))
        }
        Messages::Numbered(prefix) => numbered(prefix, span),
        Messages::Events => of_events(span),
    };
    places.iter().map(read).find(|messages| !messages.is_empty()).unwrap_or_default()
}

/// The calls that were answered in these messages, and the turns that asked for them.
pub(crate) fn work_in(messages: &[Message]) -> Work {
    let is_answered = |pair: &&[Message]| pair[0].results == 0 && pair[1].results > 0;
    Work {
        turns: messages.windows(2).filter(is_answered).count(),
        calls: messages.iter().map(|it| it.results).sum(),
    }
}

fn of_json(text: &str) -> Vec<Message> {
    let json = Document::parse(text);
    let root = json.as_ref().map_or(Value::null(), Document::root);
    let messages = root.items().chain([root]).filter(|message| message.get("role").is_some());
    let messages = Vec::from_iter(messages.map(|json| {
        let mut message = Message::of(&json.field("role").as_str().unwrap_or_default());
        [json.field("parts"), json.field("content")]
            .into_iter()
            .for_each(|parts| message.add_parts(parts));
        message
    }));
    // A list that was cut short is not a prompt.
    if messages.is_empty() && !text.starts_with(['[', '{']) {
        vec![Message::of_parts("user", text)]
    } else {
        messages
    }
}

fn of_events(span: &Span) -> Vec<Message> {
    let messages = span.events.iter().filter_map(|event| {
        let role = event.name.strip_prefix("gen_ai.")?.strip_suffix(".message")?;
        let content = value_of(&event.attributes, "content");
        Some(content.map_or_else(|| Message::of(role), |content| Message::of_parts(role, &content)))
    });
    messages.collect()
}

/// The attributes of one numbered message.
#[derive(Default)]
struct Numbered {
    message: Message,
    calls: BTreeMap<u32, RequestedCall>,
    /// The text of its parts, which may repeat its content.
    parts: Option<String>,
}

fn numbered(prefix: &str, span: &Span) -> Vec<Message> {
    let index = |key: &'_ str| {
        key.split_once('.')
            .and_then(|(index, rest)| Some((index.parse::<u32>().ok()?, rest.to_owned())))
    };
    let mut found: BTreeMap<u32, Numbered> = BTreeMap::new();
    for attribute in &span.attributes {
        let Some((number, key)) = attribute.key.strip_prefix(prefix).and_then(index) else {
            continue;
        };
        let Numbered { message, calls, parts } = found.entry(number).or_default();
        let text =
            || Some(attribute.value.as_ref()?.text()?.into_owned()).filter(|text| !is_hidden(text));
        let key = key.strip_prefix("message.").unwrap_or(&key);
        match (key, key.strip_prefix("tool_calls.").and_then(index)) {
            ("role", _) => message.role = text().unwrap_or_default(),
            ("content", _) => message.text = text(),
            (_, Some((number, field))) => {
                match (calls.entry(number).or_default(), field.rsplit('.').next()) {
                    (call, Some("id")) => call.id = text(),
                    (call, Some("name")) => call.name = text(),
                    (call, Some("arguments")) => call.arguments = text(),
                    _ => {}
                }
            }
            _ if key.ends_with(".message_content.text") => append(parts, text()),
            _ => {}
        }
    }
    let messages = found.into_values().map(|Numbered { message, calls, parts }| Message {
        results: usize::from(message.role == "tool"),
        text: message.text.or(parts),
        calls: calls.into_values().collect(),
        has_own_parts: true,
        ..message
    });
    messages.collect()
}

pub(crate) fn append(text: &mut Option<String>, more: Option<String>) {
    *text = [text.take(), more].into_iter().flatten().reduce(|text, more| text + "\n" + &more);
}

impl Message {
    fn of(role: &str) -> Self {
        Self { role: role.to_owned(), ..Self::default() }
    }

    /// `text` is the JSON of a list of parts, or else the message's own text.
    fn of_parts(role: &str, text: &str) -> Self {
        let mut message = Self::of(role);
        if let Ok(json) = Document::parse(text) {
            json.root()
                .items()
                .filter(|part| part.kind() == Kind::Object)
                .for_each(|part| message.add_part(part));
        }
        let is_plain = message.text.is_none() && message.calls.is_empty() && message.results == 0;
        if is_plain {
            (message.text, message.has_own_parts) = (Some(text.to_owned()), true);
        }
        message
    }

    fn add_parts(&mut self, parts: Value<'_>) {
        parts
            .items()
            .chain(Some(parts).filter(|parts| parts.kind() == Kind::String))
            .for_each(|part| self.add_part(part));
    }

    fn add_part(&mut self, part: Value<'_>) {
        let member = |object: Value<'_>, names: &[&str]| {
            let value =
                names.iter().find_map(|name| object.get(name).filter(|it| !it.is_null()))?;
            Some(value.as_str().map_or_else(|| value.source().to_owned(), Into::into))
                .filter(|text| !is_hidden(text))
        };
        let kind = part.field("type").as_str().unwrap_or_default();
        let is = |kinds: &[&str]| {
            kinds.iter().any(|name| {
                *name == kind || part.get(name).is_some_and(|it| it.kind() == Kind::Object)
            })
        };
        let text = || {
            part.as_str()
                .map(Into::into)
                .filter(|text: &String| !is_hidden(text))
                .or_else(|| member(part, &["content", "text"]))
        };
        let call =
            dialects::PART_CALL.iter().find_map(|name| part.get(name).filter(|it| !it.is_null()));
        if is(dialects::PART_RESULT) {
            self.results += 1;
        } else if call.is_some() || kind.starts_with("tool") || part.get("toolName").is_some() {
            let [id, name, arguments] =
                [dialects::PART_CALL_ID, dialects::PART_CALL_NAME, dialects::PART_CALL_ARGUMENTS]
                    .map(|names| member(call.unwrap_or(part), names));
            self.calls.push(RequestedCall { id, name, arguments });
        } else if is(dialects::PART_REASONING) || part.field("thought").is_true() {
            append(&mut self.reasoning, text());
        } else {
            self.has_own_parts = true;
            append(&mut self.text, text().filter(|_| kind.is_empty() || kind.ends_with("text")));
        }
    }

    /// Whether the user wrote it. Some frameworks give a tool's result the user's role.
    pub(crate) fn is_users(&self) -> bool {
        matches!(&*self.role, "user" | "human") && (self.has_own_parts || self.results == 0)
    }
}
