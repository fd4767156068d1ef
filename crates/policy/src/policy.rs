//! Reading a policy file. Whatever could make a rule pass unnoticed is an error.

use std::io;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;

use crate::rule::{Rule, RuleFile, given};

/// An auditor's rules.
#[derive(Debug, Clone)]
pub struct Policy {
    pub(crate) complete: bool,
    pub(crate) kept_days: Option<u32>,
    pub(crate) rules: Vec<Rule>,
}

/// A policy file cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PolicyError {
    /// It is in another encoding.
    #[error("it is not UTF-8 text; save it as UTF-8")]
    NotText,
    /// It holds nothing, which is surely a mistake.
    #[error("it is empty")]
    Empty,
    /// It is not JSON5, or has an unknown key or a value of the wrong type.
    #[error("{0}")]
    Shape(String),
    /// The rule of this index, counted from 0, has a mistake.
    #[error("rules[{0}]: {1}")]
    Rule(usize, String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a policy, in braces")]
struct PolicyFile {
    #[serde(default)]
    complete: bool,
    #[serde(default, deserialize_with = "given")]
    kept_days: Option<u32>,
    #[serde(default)]
    rules: Vec<RuleFile>,
}

impl Policy {
    /// Reads the contents of a policy file: JSON5 in UTF-8, or in UTF-16 with a byte-order mark.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, PolicyError> {
        let decoded =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let text = io::read_to_string(decoded).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or(PolicyError::NotText)?;
        if text.trim().is_empty() {
            return Err(PolicyError::Empty);
        }
        let file: PolicyFile = json5::from_str(&text).map_err(|error| {
            let mut again = json5::Deserializer::from_str(&text);
            let located = serde_path_to_error::deserialize::<_, PolicyFile>(&mut again).err();
            PolicyError::Shape(located.map_or_else(|| error.to_string(), |it| it.to_string()))
        })?;
        if let Some((line, letter)) = lost_backslash(&text) {
            return Err(PolicyError::Shape(format!(
                "line {line}: JSON5 does not keep the backslash of `\\{letter}`; write `\\\\{letter}`"
            )));
        }
        let rules = file.rules.into_iter().enumerate().map(|(index, rule)| {
            Rule::new(index, rule).map_err(|mistake| PolicyError::Rule(index, mistake))
        });
        let rules = rules.collect::<Result<_, _>>()?;
        Ok(Self { complete: file.complete, kept_days: file.kept_days, rules })
    }

    /// The names of the demands that can be decided only from a job's log.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let rules = self.rules.iter().map(|rule| rule.name.as_str());
        self.complete.then_some(COMPLETE).into_iter().chain(rules)
    }
}

pub(crate) const COMPLETE: &str = "complete";
pub(crate) const KEPT_DAYS: &str = "keptDays";

/// JSON5 reads `"rm\s+-rf"` as `rms+-rf` and `\b` as a backspace, which are other patterns. This
/// finds the first such escape in sound JSON5, and its line.
fn lost_backslash(text: &str) -> Option<(usize, char)> {
    let (mut characters, mut quote) = (text.char_indices().peekable(), None);
    while let Some((at, character)) = characters.next() {
        match (quote, character) {
            (None, '/') => {
                let is_block = text[at..].starts_with("/*");
                let rest = &text[at + 2..];
                let length = if is_block { rest.find("*/")? + 2 } else { rest.find(['\n', '\r'])? };
                while characters.next_if(|(next, _)| *next < at + 2 + length).is_some() {}
            }
            (None, '"' | '\'') => quote = Some(character),
            (Some(_), '\\') => {
                let (_, escaped) = characters.next()?;
                if !"\\\"'/nrtux\n\r".contains(escaped) {
                    return Some((text[..at].matches('\n').count() + 1, escaped));
                }
            }
            (Some(open), _) if open == character => quote = None,
            _ => {}
        }
    }
    None
}
