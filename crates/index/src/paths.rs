//! The files that a job names, and the pattern that finds them.

use std::str::FromStr;

use evidence_bundle_format::schema::Content;
use evidence_bundle_format::{PathArgument, is_absolute_path, placed_path};
use evidence_canonical_json::{Kind, Text, Value};
use globset::{GlobBuilder, GlobMatcher};

use crate::Match;

/// Longer texts, and those of several lines, are contents and not paths.
const MAX_PATH_BYTES: usize = 4096;
const PATCH_MARK: &str = " File: ";
/// If a call has at most this many arguments, clipping shortens their values but drops none.
const FEW_ARGUMENTS: usize = 32;
const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];

/// Matches a path's whole trailing parts, literally or as a glob in which `*` stays within a part.
///
/// `billing/config.yaml` matches `/srv/billing/config.yaml` but not `/srv/rebilling/config.yaml`.
#[derive(Debug, Clone)]
pub struct FilePattern {
    literal: String,
    glob: Option<GlobMatcher>,
}

impl FromStr for FilePattern {
    type Err = std::convert::Infallible;

    /// What is no valid glob, such as `notes[1.txt`, is still a valid name.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let literal = normalised(text, None);
        let anywhere = if literal.starts_with('/') { "" } else { "**/" };
        let glob = text.contains(GLOB_CHARACTERS).then(|| {
            Some(
                GlobBuilder::new(&format!("{anywhere}{literal}"))
                    .literal_separator(true)
                    .build()
                    .ok()?
                    .compile_matcher(),
            )
        });
        Ok(Self { literal, glob: glob.flatten() })
    }
}

impl FilePattern {
    /// A job that names no workspace leaves its paths relative, so `config.yaml` may be
    /// `billing/config.yaml`.
    pub(crate) fn judge(&self, path: &str) -> Match {
        if ends_with_parts(path, &self.literal)
            || self.glob.as_ref().is_some_and(|glob| glob.is_match(path))
        {
            Match::Yes
        } else if !is_absolute_path(path) && ends_with_parts(&self.literal, path) {
            Match::Maybe
        } else {
            Match::No
        }
    }

    /// A text that is in every path that matches.
    pub(crate) fn fixed_part(&self) -> &str {
        let plain = self.literal.split(['[', '{']).next().unwrap_or_default();
        let parts = plain.split(['*', '?']).map(|part| part.trim_matches('/'));
        parts.max_by_key(|part| part.len()).unwrap_or_default()
    }

    /// The last part of every path that matches, if they all have the same.
    pub(crate) fn file_name(&self) -> Option<&str> {
        Some(file_name(&self.literal))
            .filter(|name| !name.contains(GLOB_CHARACTERS) && !name.contains('}'))
    }
}

fn ends_with_parts(path: &str, parts: &str) -> bool {
    path.strip_suffix(parts).is_some_and(|before| before.is_empty() || before.ends_with('/'))
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A search is loose about white space and backslashes, and about what lies above the start.
fn normalised(path: &str, workspace: Option<&str>) -> String {
    let workspace = workspace.map(|folder| folder.replace('\\', "/"));
    let plain = placed_path(&path.trim().replace('\\', "/"), workspace.as_deref());
    plain.trim_start_matches("../").to_owned()
}

/// A path in its plain form, with a relative one placed in the workspace. `None` if it is no path.
pub(crate) fn placed(path: &str, workspace: Option<&str>) -> Option<String> {
    let is_path = path.len() <= MAX_PATH_BYTES && !path.trim().contains('\n');
    is_path.then(|| normalised(path, workspace))
}

/// Whether clipping a call's arguments may have cut paths. A few plain arguments, such as one path
/// and a long text, lose none.
pub(crate) fn may_have_lost_paths(content: Content<'_>) -> bool {
    let args = content.stored();
    let is_plain = |(_, value): (Value<'_>, Value<'_>)| {
        !matches!(value.kind(), Kind::Array | Kind::Object) && !value.source().contains(PATCH_MARK)
    };
    content.is_clipped()
        && !(args.kind() == Kind::Object
            && args.members().count() <= FEW_ARGUMENTS
            && args.members().all(is_plain))
}

/// The texts, at any depth, of the arguments whose names suggest paths.
pub(crate) fn argument_paths(args: Value<'_>) -> Vec<Text> {
    if let Some(text) = args.as_str() {
        return paths_in_cut_json(&text).map(Text::from).collect();
    }
    let (mut paths, mut pending) = (Vec::new(), vec![(args, false)]);
    while let Some((value, holds_paths)) = pending.pop() {
        match value.kind() {
            Kind::String if holds_paths => paths.extend(value.as_text()),
            Kind::Array => pending.extend(value.items().map(|item| (item, holds_paths))),
            _ => pending.extend(value.members().map(|(name, inner)| {
                (inner, name.as_str().is_some_and(|name| PathArgument::named(&name).is_some()))
            })),
        }
    }
    paths
}

/// Some hosts give arguments as JSON in a string, and gateways store long ones as the start of that.
fn paths_in_cut_json(text: &str) -> impl Iterator<Item = String> {
    text.match_indices("\":").filter_map(|(at, _)| {
        let name = text[..at].rsplit('"').next()?;
        let value = || serde_json::Deserializer::from_str(&text[at + 2..]).into_iter().next()?.ok();
        PathArgument::named(name).and_then(|_| value())
    })
}
