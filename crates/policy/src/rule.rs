//! One rule: which calls it is about, and what it demands of them.

use globset::GlobMatcher;
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Deserializer};

use crate::file_pattern::FilePattern;
use crate::fit::glob;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a rule, in braces")]
pub(crate) struct RuleFile {
    name: Option<String>,
    #[serde(default, deserialize_with = "given")]
    tool: Option<String>,
    #[serde(default, deserialize_with = "given")]
    args: Option<String>,
    #[serde(default, deserialize_with = "given")]
    file: Option<String>,
    #[serde(default)]
    never: bool,
    needs: Option<Need>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Need {
    Approval,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Demand {
    Never,
    Approval,
}

#[derive(Debug, Clone)]
pub(crate) struct Rule {
    pub(crate) name: String,
    pub(crate) tool: Option<GlobMatcher>,
    pub(crate) args: Option<Regex>,
    pub(crate) file: Option<FilePattern>,
    pub(crate) demand: Demand,
}

impl Rule {
    pub(crate) fn new(index: usize, file: RuleFile) -> Result<Self, String> {
        let demand = match (file.never, file.needs) {
            (true, None) => Demand::Never,
            (false, Some(Need::Approval)) => Demand::Approval,
            _ => return Err(r#"expected either `never: true` or `needs: "approval"`"#.to_owned()),
        };
        let name = file.name.filter(|name| !name.trim().is_empty());
        Ok(Self {
            name: name.unwrap_or_else(|| format!("rules[{index}]")),
            tool: pattern("tool", file.tool, |text| glob(text.trim(), false))?,
            args: pattern("args", file.args, regex)?,
            file: pattern("file", file.file, FilePattern::new)?,
            demand,
        })
    }

    /// Whether it is about files alone, whichever call changes them.
    pub(crate) fn is_for_any_call(&self) -> bool {
        self.tool.is_none() && self.args.is_none()
    }
}

fn pattern<T>(
    key: &str,
    text: Option<String>,
    compile: impl Fn(&str) -> Result<T, String>,
) -> Result<Option<T>, String> {
    let compile = |text: String| match text.trim() {
        "" => Err("it is empty; leave the key out to match everything".to_owned()),
        _ => compile(&text),
    };
    text.map(compile).transpose().map_err(|mistake| format!("`{key}`: {mistake}"))
}

/// Refuses `null`, which would switch a key off as quietly as a misspelling.
pub(crate) fn given<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    value: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}

fn regex(text: &str) -> Result<Regex, String> {
    RegexBuilder::new(text).multi_line(true).crlf(true).build().map_err(|error| {
        // The lines before the last draw the pattern.
        let message = error.to_string();
        let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("it is not a regular expression: {cause}")
    })
}
