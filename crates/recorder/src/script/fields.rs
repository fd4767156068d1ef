//! Typed reading of a step's fields, which remembers the ones that nobody asked for.

use std::borrow::Cow;

use evidence_canonical_json::{Kind, Value};

use super::BadLine;

pub(super) type Text<'a> = Cow<'a, str>;

pub(super) struct Fields<'a> {
    object: Value<'a>,
    asked: Vec<&'static str>,
}

impl<'a> Fields<'a> {
    pub(super) fn of(object: Value<'a>) -> Self {
        Self { object, asked: Vec::with_capacity(16) }
    }

    pub(super) fn any(&mut self, name: &'static str) -> Value<'a> {
        self.asked.push(name);
        self.object.field(name)
    }

    /// A missing field and a null one are both `None`.
    pub(super) fn optional<T>(
        &mut self,
        name: &'static str,
        expected: &'static str,
        convert: impl FnOnce(Value<'a>) -> Option<T>,
    ) -> Result<Option<T>, BadLine> {
        let value = Some(self.any(name)).filter(|value| !value.is_null());
        value.map(|value| convert(value).ok_or(BadLine::Field { name, expected })).transpose()
    }

    pub(super) fn required<T>(
        &mut self,
        name: &'static str,
        expected: &'static str,
        convert: impl FnOnce(Value<'a>) -> Option<T>,
    ) -> Result<T, BadLine> {
        self.optional(name, expected, convert)?.ok_or(BadLine::Field { name, expected })
    }

    pub(super) fn text(&mut self, name: &'static str) -> Result<Text<'a>, BadLine> {
        self.required(name, "a string", Value::as_str)
    }

    pub(super) fn texts<const N: usize>(
        &mut self,
        names: [&'static str; N],
    ) -> Result<[Option<Text<'a>>; N], BadLine> {
        let mut texts = [const { None }; N];
        for (text, name) in texts.iter_mut().zip(names) {
            *text = self.optional(name, "a string", Value::as_str)?;
        }
        Ok(texts)
    }

    pub(super) fn count(&mut self, name: &'static str) -> Result<Option<u64>, BadLine> {
        self.optional(name, "a whole number, 0 or more", Value::as_u64)
    }

    pub(super) fn object(&mut self, name: &'static str) -> Result<Option<Value<'a>>, BadLine> {
        self.optional(name, "an object", |value| (value.kind() == Kind::Object).then_some(value))
    }

    pub(super) fn unasked(&self) -> impl Iterator<Item = Text<'a>> {
        let names = self.object.members().filter_map(|(name, _)| name.as_str());
        names.filter(|name| !self.asked.contains(&&**name))
    }
}
