//! Typed reading of a step's fields, which remembers the ones that nobody asked for.

use std::borrow::Cow;

use evidence_bundle_format::FromJson;
use evidence_canonical_json::Value;

use super::BadLine;

pub(super) type Text<'a> = Cow<'a, str>;

pub(super) struct Fields<'a> {
    object: Value<'a>,
    asked: Vec<&'static str>,
    pub(super) mistyped: Option<BadLine>,
}

impl<'a> Fields<'a> {
    pub(super) fn of(object: Value<'a>) -> Self {
        Self { object, asked: Vec::with_capacity(16), mistyped: None }
    }

    pub(super) fn any(&mut self, name: &'static str) -> Value<'a> {
        self.asked.push(name);
        self.object.field(name)
    }

    /// Whether the field is there, as null.
    pub(super) fn is_null(&self, name: &str) -> bool {
        self.object.get(name).is_some_and(Value::is_null)
    }

    /// A missing field and a null one are both `None`. So is one of the wrong type, which is noted:
    /// it must not cost the whole step, which may be a denial or the job's start.
    pub(super) fn optional_as<T>(
        &mut self,
        name: &'static str,
        expected: &'static str,
        convert: impl FnOnce(Value<'a>) -> Option<T>,
    ) -> Option<T> {
        let converted = convert(Some(self.any(name)).filter(|value| !value.is_null())?);
        if converted.is_none() {
            self.mistyped.get_or_insert(BadLine::OptionalField { name, expected });
        }
        converted
    }

    pub(super) fn required_as<T>(
        &mut self,
        name: &'static str,
        expected: &'static str,
        convert: impl FnOnce(Value<'a>) -> Option<T>,
    ) -> Result<T, BadLine> {
        convert(self.any(name)).ok_or(BadLine::Field { name, expected })
    }

    pub(super) fn text(&mut self, name: &'static str) -> Result<Text<'a>, BadLine> {
        self.required_as(name, Text::EXPECTED, Text::from_json)
    }

    pub(super) fn texts<const N: usize>(
        &mut self,
        names: [&'static str; N],
    ) -> [Option<Text<'a>>; N] {
        names.map(|name| self.optional(name))
    }

    pub(super) fn flag(&mut self, name: &'static str) -> Option<bool> {
        self.optional_as(name, "true or false", Value::as_bool)
    }

    pub(super) fn count(&mut self, name: &'static str) -> Option<u64> {
        self.optional_as(name, "a whole number, 0 or more", Value::as_u64)
    }

    pub(super) fn optional<T: FromJson<'a>>(&mut self, name: &'static str) -> Option<T> {
        self.optional_as(name, T::EXPECTED, T::from_json)
    }

    pub(super) fn unasked(&self) -> impl Iterator<Item = Text<'a>> {
        let names = self.object.members().filter_map(|(name, _)| name.as_str());
        names.filter(|name| !self.asked.contains(&&**name))
    }
}
