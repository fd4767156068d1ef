//! Where in a span a dialect keeps something.

use std::borrow::Cow;

use evidence_canonical_json::{Document, Value};

use crate::wire::{KeyValue, Span};

/// What frameworks send in place of content that they were told to hide.
const HIDDEN: [&str; 3] = ["[REDACTED]", "__REDACTED__", "<elided>"];

#[derive(Clone, Copy)]
pub(crate) struct Place {
    /// If set, the attribute belongs to an event of this name, and not to the span itself.
    event: Option<&'static str>,
    key: &'static str,
    /// The way to the value within the attribute's JSON.
    path: &'static [&'static str],
    /// A member that must stand beside the value, to show that the framework made the object.
    beside: Option<&'static str>,
}

pub(crate) const fn attribute(key: &'static str) -> Place {
    Place { event: None, key, path: &[], beside: None }
}

pub(crate) const fn in_event(event: &'static str, key: &'static str) -> Place {
    Place { event: Some(event), ..attribute(key) }
}

impl Place {
    pub(crate) const fn within(self, path: &'static [&'static str]) -> Self {
        Self { path, ..self }
    }

    pub(crate) const fn beside(self, member: &'static str) -> Self {
        Self { beside: Some(member), ..self }
    }

    /// A string as it is, and any other value as JSON.
    pub(crate) fn read(self, span: &Span) -> Option<Cow<'_, str>> {
        let text = match self.event {
            None => value_of(&span.attributes, self.key),
            Some(name) => {
                let mut events = span.events.iter().rev().filter(|event| event.name == name);
                events.find_map(|event| value_of(&event.attributes, self.key))
            }
        }?;
        let Some((last, way)) = self.path.split_last() else { return Some(text) };
        let json = Document::parse(&*text).ok()?;
        let object = way.iter().fold(json.root(), |value, name| step(value, name));
        let value = Some(step(object, last)).filter(|value| !value.is_null())?;
        self.beside.is_none_or(|member| object.get(member).is_some()).then(|| {
            value.as_str().map_or_else(|| value.source().to_owned(), Cow::into_owned).into()
        })
    }
}

/// A member, or with `0` a list's first item.
fn step<'a>(value: Value<'a>, name: &str) -> Value<'a> {
    value.items().next().filter(|_| name == "0").unwrap_or_else(|| value.field(name))
}

pub(crate) fn value_of<'a>(attributes: &'a [KeyValue], key: &str) -> Option<Cow<'a, str>> {
    attributes
        .iter()
        .find(|it| it.key == key)?
        .value
        .as_ref()?
        .text()
        .filter(|text| !is_hidden(text))
}

pub(crate) fn is_hidden(text: &str) -> bool {
    HIDDEN.contains(&text.trim_matches('"'))
}

/// The first of these places that has a value.
pub(crate) fn first<'a>(places: &[Place], span: &'a Span) -> Option<Cow<'a, str>> {
    places.iter().find_map(|place| place.read(span))
}

/// The same for a name or an id, which cannot be empty.
pub(crate) fn name<'a>(places: &[Place], span: &'a Span) -> Option<Cow<'a, str>> {
    places.iter().find_map(|place| place.read(span).filter(|name| !name.is_empty()))
}

pub(crate) fn count(places: &[Place], span: &Span) -> Option<u64> {
    places.iter().find_map(|place| Document::parse(place.read(span)?).ok()?.root().as_u64())
}
