//! One rule: which calls it is about, and what it demands of them.

use globset::{GlobBuilder, GlobMatcher};
use regex::{Regex, RegexBuilder};
use serde::Deserialize;

use crate::file_pattern::FilePattern;
use crate::policy::given;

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

/// Whether a rule is about a call. Of two conditions, the lesser fit holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    No,
    /// The log cannot tell, for this reason.
    Maybe(&'static str),
    Yes,
}

impl Fit {
    pub(crate) fn of(is_match: bool, doubt: Option<&'static str>) -> Self {
        if is_match { Self::Yes } else { doubt.map_or(Self::No, Self::Maybe) }
    }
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

/// Letter case is ignored, as it is by some agents and some file systems.
pub(crate) fn glob(text: &str, is_path: bool) -> Result<GlobMatcher, String> {
    let mut builder = GlobBuilder::new(text);
    builder.case_insensitive(true).literal_separator(is_path).backslash_escape(true);
    builder.build().map(|glob| glob.compile_matcher()).map_err(|error| error.kind().to_string())
}

fn regex(text: &str) -> Result<Regex, String> {
    RegexBuilder::new(text).multi_line(true).crlf(true).build().map_err(|error| {
        // The lines before the last draw the pattern.
        let message = error.to_string();
        let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("it is not a regular expression: {cause}")
    })
}
