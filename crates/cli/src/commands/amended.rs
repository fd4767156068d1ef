use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

/// A verdict's JSON object, with what is known from outside its bundle. Fields stay as text,
/// because a `serde_json::Value` cannot hold the lone surrogates of recorded text.
#[derive(Serialize)]
pub(super) struct Amended(BTreeMap<String, Box<RawValue>>);

impl Amended {
    pub(super) fn of(object: &impl Serialize) -> Result<Self> {
        Ok(Self(serde_json::from_str(&serde_json::to_string(object)?)?))
    }

    pub(super) fn with(mut self, name: &str, value: impl Serialize) -> Result<Self> {
        self.0.insert(name.to_owned(), to_raw_value(&value)?);
        Ok(self)
    }

    /// An alarm makes it a FAIL, and is its first problem.
    pub(super) fn with_alarm(self, alarm: Option<String>) -> Result<Self> {
        let Some(alarm) = alarm else { return Ok(self) };
        let known = self.0.get("problems").map_or("[]", |problems| problems.get());
        let problems = [vec![alarm.clone()], serde_json::from_str(known)?].concat();
        self.with("ok", false)?
            .with("verdict", format!("FAIL: {alarm}"))?
            .with("problems", problems)
    }
}
