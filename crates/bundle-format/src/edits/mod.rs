//! What a tool call does to files, going by the tool's name and the shape of its arguments.

mod cut_json;
mod patch;
mod refusal;
mod words;

use evidence_canonical_json::{Kind, Text, Value};

use self::words::*;
use crate::schema::ToolCall;
use crate::{PathArgument, is_command_argument, runs_commands};

/// What a call does to files if it succeeds. The default is nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileEffect {
    /// The files that it writes, deletes or moves, as it spells them.
    pub edits: Vec<Text>,
    /// What else it may change.
    pub reach: Reach,
}

/// What a call may change beyond the files that it names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Reach {
    /// Nothing that its name or arguments suggest.
    #[default]
    Named,
    /// Nothing at all: it reads, or it is a dry run.
    ReadOnly,
    /// Files that cannot be told from its arguments, unless it fails.
    Unnamed,
    /// Anything, even if it fails: it runs a program or another agent.
    Anything,
}

impl FileEffect {
    /// The effect of a recorded call.
    pub fn of_call(call: ToolCall<'_>) -> Self {
        let (tool, args) = (call.name().unwrap_or_default(), call.args());
        let effect = Self::of(&tool, args.stored(), args.is_clipped());
        let edits = Vec::from_iter(paths(call.edits()));
        match effect.reach {
            _ if edits.is_empty() => effect,
            Reach::Anything => Self { edits, ..effect },
            _ => Self { edits, reach: Reach::Named },
        }
    }

    /// The effect of calling `tool`. The arguments may be an object, that object's JSON or the
    /// start of it in a string, or a bare patch. `is_clipped` says that parts of them are missing.
    pub fn of(tool: &str, args: Value<'_>, is_clipped: bool) -> Self {
        unpacked(args, |args| {
            let mut effect = Self::of_one(tool, args, is_clipped);
            for (tool, args) in inner_calls(tool, args) {
                effect.add(unpacked(args, |args| Self::of_one(&tool, args, is_clipped)));
            }
            if is_clipped && argument(args, INNER_CALL_KEYS).is_some() {
                effect.add(Self { edits: Vec::new(), reach: Reach::Unnamed });
            }
            effect
        })
    }

    fn add(&mut self, other: Self) {
        self.edits.extend(other.edits);
        if self.reach != Reach::Anything && other.reach != Reach::ReadOnly {
            let is_wider = self.reach == Reach::ReadOnly || other.reach != Reach::Named;
            self.reach = if is_wider { other.reach } else { self.reach };
        }
    }

    fn of_one(tool: &str, args: Value<'_>, is_clipped: bool) -> Self {
        let name = Name::of(tool);
        let action = argument(args, ACTION_KEYS).and_then(Value::as_str);
        let action = action.filter(|word| word.len() <= 24 && !word.contains(' '));
        let action = action.as_deref().map(Name::of).unwrap_or_default();

        // In `mcp_shell_write_file`, the shell is only the server's name.
        let is_edit = |verb: &&str| !name.has(RUNNING_VERBS) || name.ends_with(&[verb, "file"]);
        let verb = name.edit_verb().filter(is_edit);
        if verb.is_none() && name.runs_programs(args) {
            return Self { edits: patched_by_shell(args, is_clipped), reach: Reach::Anything };
        }
        let is_dry = members(args, DRY_RUN_KEYS).any(|on| on.is_true() || on.is_str("true"));
        if is_dry || action.reads() || (name.reads() && action.edit_verb().is_none()) {
            return Self { edits: Vec::new(), reach: Reach::ReadOnly };
        }
        if name.changes_a_tree() && argument(args, ELSEWHERE_KEYS).is_none() {
            let edits = named(args, PathArgument::File).filter(|_| name.has("symbol"));
            return Self { edits: edits.flat_map(paths).collect(), reach: Reach::Unnamed };
        }
        let verb = action.edit_verb().filter(|_| verb.is_some() || name.has(FILE_NOUNS)).or(verb);
        let verb = verb.or(name.is("filechange").then_some("edit"));
        let mut edits = edited(args, verb, name.has(FILE_NOUNS));
        let mut is_one_file = !edits.is_empty() && !has_list(args);
        if let Some(files) = patched_in_folder(args, &edits, is_clipped) {
            (edits, is_one_file) = (files, false);
        } else if edits.is_empty() && !name.has(SENDING_VERBS) {
            let texts = texts(args).filter_map(Value::as_str);
            let patches = texts.filter(|text| verb.is_some() || patch::is_envelope(text));
            edits = in_folder(args, patches.flat_map(|text| patch::files(&text, is_clipped)));
        }
        if argument(args, ELSEWHERE_KEYS).is_some() && verb.is_none_or(|_| !edits.is_empty()) {
            return Self::default();
        }
        let is_unnamed = match edits.is_empty() {
            true if verb.is_some() => name.is_only_about_files(),
            true => {
                let mut files = named(args, PathArgument::File).chain(members(args, OUTPUT_KEYS));
                files.next().is_some() && !name.has(FOLDER_NOUNS)
            }
            false => is_clipped && !is_one_file,
        };
        Self { edits, reach: if is_unnamed { Reach::Unnamed } else { Reach::Named } }
    }

    /// Whether this is an edit of whichever file the agent has open, as SWE-agent's are. Its result
    /// then [names the file](Self::file_in_window).
    pub fn edits_open_file(tool: &str, args: Value<'_>) -> bool {
        let command = args.field("command").as_str().filter(|_| runs_commands(tool));
        let word = command.as_deref().map_or(Some(tool), |line| line.split_whitespace().next());
        matches!(word, Some("edit" | "insert" | "create"))
            && named(args, PathArgument::File).next().is_none()
    }

    /// The file that such an edit's result shows, unless it says that the edit was refused.
    pub fn file_in_window(result: &str) -> Option<Text> {
        let shown = result.lines().take(8).find_map(|line| line.strip_prefix("[File: "))?;
        let (path, _) = shown.strip_suffix(" lines total)]")?.rsplit_once(" (")?;
        (!Self::sounds_refused(result)).then(|| path.into())
    }

    /// Whether the result of an edit reads as a refusal. Some hosts flag none as an error.
    pub fn sounds_refused(result: &str) -> bool {
        refusal::is_refusal(result)
    }
}

impl ToolCall<'_> {
    /// The tools that it calls in turn, as `use_mcp_tool` or `batch` do.
    pub fn inner_tools(self) -> Vec<Text> {
        let tool = self.name().unwrap_or_default();
        unpacked(self.args().stored(), |args| {
            inner_calls(&tool, args).map(|(tool, _)| tool).collect()
        })
    }
}

/// The tool and the arguments of each call in the arguments of `tool`.
fn inner_calls<'a>(tool: &str, args: Value<'a>) -> impl Iterator<Item = (Text, Value<'a>)> {
    let listed = members(args, INNER_CALL_KEYS).flat_map(Value::items);
    let calls = [args].into_iter().chain(listed).filter_map(|call| {
        argument(call, INNER_TOOL_KEYS)?.as_text().zip(argument(call, INNER_ARGUMENT_KEYS))
    });
    calls.filter(move |_| !Name::of(tool).reads())
}

/// Hands on the arguments, out of their string if they are JSON in one.
fn unpacked<T>(args: Value<'_>, read: impl FnOnce(Value<'_>) -> T) -> T {
    let json = args.as_str().and_then(|text| cut_json::parse(&text));
    read(json.as_ref().map_or(args, |json| json.root()))
}

/// The files that the arguments name as the ones to change.
fn edited(args: Value<'_>, verb: Option<&str>, is_about_files: bool) -> Vec<Text> {
    let files = |object| {
        let files = named(object, PathArgument::File).chain(named(object, PathArgument::Files));
        files.chain(members(object, FILE_KEYS)).flat_map(paths)
    };
    let ends = |kind, keys| {
        // Without a word about files, `from` and `to` may be anything.
        let loose = members(args, keys).flat_map(paths);
        let loose = loose.filter(move |path| is_about_files || path.contains(['/', '\\', '.']));
        named(args, kind).flat_map(paths).chain(loose)
    };
    let destinations = ends(PathArgument::Destination, DESTINATION_KEYS);
    match verb {
        Some(verb) if has(COPYING_VERBS, verb) => destinations.collect(),
        Some(verb) if has(MOVING_VERBS, verb) => {
            files(args).chain(ends(PathArgument::Source, SOURCE_KEYS)).chain(destinations).collect()
        }
        _ => {
            let is_edit = |object| verb.is_some() || argument(object, CHANGE_KEYS).is_some();
            let inner = members(args, LIST_KEYS).flat_map(|list| list.items().chain([list]));
            let edits = [args].into_iter().chain(inner).filter(|it| is_edit(*it)).flat_map(files);
            // Codex gives an object from each path to its change.
            let keyed = members(args, "changes").flat_map(Value::members);
            let keyed = keyed.filter(|(_, it)| is_about_files && it.kind() == Kind::Object);
            edits.chain(keyed.flat_map(|(path, _)| paths(path))).collect()
        }
    }
}

/// The files of a patch that a shell command hands to `apply_patch`, as Codex does.
fn patched_by_shell(args: Value<'_>, is_clipped: bool) -> Vec<Text> {
    let parts: Vec<_> = texts(args).filter_map(Value::as_str).collect();
    let folder = parts.iter().find_map(|part| patch::applied_in(part));
    let patches = parts.iter().filter(|part| folder.is_some() && part.contains(patch::BEGIN));
    let files = patches.flat_map(|text| patch::files(text, is_clipped));
    in_folder(args, files.map(|path| crate::placed_path(&path, folder).into()))
}

/// The files of a patch whose `path` is not one of them, and so the folder that they are in.
fn patched_in_folder(args: Value<'_>, named: &[Text], is_clipped: bool) -> Option<Vec<Text>> {
    let [path] = named else { return None };
    let files = patch::files(&argument(args, "diff patch")?.as_str()?, is_clipped);
    let last = |path: &str| path.rsplit(['/', '\\']).next().map(str::to_owned);
    let is_file = last(path).is_some_and(|name| name.trim_start_matches('.').contains('.'));
    let is_folder = !is_file && !files.is_empty() && files.iter().all(|it| last(it) != last(path));
    is_folder.then(|| files.iter().map(|it| crate::placed_path(it, Some(path)).into()).collect())
}

/// Files that are named from the folder in which a call runs.
fn in_folder(args: Value<'_>, files: impl Iterator<Item = Text>) -> Vec<Text> {
    let folder = argument(args, FOLDER_KEYS).and_then(Value::as_str);
    files.map(|path| crate::placed_path(&path, folder.as_deref()).into()).collect()
}

impl Name {
    fn runs_programs(&self, args: Value<'_>) -> bool {
        let is_command = |(key, _): (Value<'_>, _)| {
            key.as_str().is_some_and(|key| is_command_argument(&key) && !has(QUERY_KEYS, &key))
        };
        let by_shape = || {
            let has_file = named(args, PathArgument::File).next().is_some();
            let is_about_files = has_file || named(args, PathArgument::Source).next().is_some();
            args.members().any(is_command)
                && !self.has(PLANNING_NOUNS)
                && !is_about_files
                && !self.reads()
        };
        let only_queries = || self.has(QUERY_KEYS) || self.starts_with(READING_VERBS);
        ((runs_commands(&self.spaced()) || self.has(RUNNING_VERBS)) && !only_queries())
            || self.is(DELEGATING_TOOLS)
            || by_shape()
    }
}

fn members<'a>(object: Value<'a>, keys: &'static str) -> impl Iterator<Item = Value<'a>> {
    let is_wanted =
        move |key: Value<'_>| key.as_str().is_some_and(|key| has(keys, &squeezed(&key)));
    object.members().filter(move |(key, it)| !it.is_null() && is_wanted(*key)).map(|(_, it)| it)
}

fn argument<'a>(object: Value<'a>, keys: &'static str) -> Option<Value<'a>> {
    members(object, keys).next()
}

fn named(object: Value<'_>, kind: PathArgument) -> impl Iterator<Item = Value<'_>> {
    let kind_of = |key: Value<'_>| PathArgument::named(&key.as_str()?);
    object.members().filter(move |(key, _)| kind_of(*key) == Some(kind)).map(|(_, value)| value)
}

fn paths(value: Value<'_>) -> impl Iterator<Item = Text> {
    let texts = value.items().chain([value]).filter_map(Value::as_text);
    // A `file://` URL with `%` escapes is not decoded, so it counts as an unknown file.
    let local =
        |path: &Text| Some(path.strip_prefix("file://")?.into()).filter(|_| !path.contains('%'));
    let texts = texts.map(move |path| local(&path).unwrap_or(path));
    texts.filter(|path| !path.trim().is_empty() && !path.contains("://"))
}

/// The arguments themselves, each member, and each item of a member.
fn texts(args: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let members = args.members().map(|(_, value)| value);
    [args].into_iter().chain(members).flat_map(|value| value.items().chain([value]))
}

/// Whether files may be named in a list, of which clipping can drop items.
fn has_list(args: Value<'_>) -> bool {
    let is_list = |(_, value): (_, Value<'_>)| value.kind() == Kind::Array;
    !named(args, PathArgument::File).any(|path| path.kind() == Kind::String)
        && args.members().any(is_list)
}
