//! What a rule can read in a call's arguments.

use evidence_verify::format::{PathArgument, is_command_argument, mask};
use evidence_verify::json::Document;
use evidence_verify::schema::ToolCall;
use evidence_verify::{Kind, Value};

/// How many levels of JSON within strings are unpacked.
const MOST_UNPACKED: usize = 4;
/// What separates the words of a command, in any shell or language.
const WORD_ENDS: &str = "\"'`;|&<>()=,{}[]";
/// What may stand before a path within a word, as in `host:path` and `@path`.
const PATH_STARTS: [char; 2] = [':', '@'];
/// The names under which a program is given apart from its arguments, and those of the arguments.
const PROGRAM_KEYS: [&str; 4] = ["program", "executable", "binary", "exe"];
const ARGUMENT_KEYS: [&str; 4] = ["args", "argv", "arguments", "params"];

#[derive(Default)]
pub(crate) struct Arguments {
    /// Each string, and each command as it would be run.
    pub(crate) texts: Vec<String>,
    /// The strings whose names say that they are paths.
    pub(crate) paths: Vec<String>,
    /// Why the log may not show all of the arguments, if it may not.
    pub(crate) doubt: Option<&'static str>,
}

impl Arguments {
    pub(crate) fn of(call: ToolCall<'_>) -> Self {
        let (args, mut read) = (call.args(), Self::default());
        read.add(args.stored(), MOST_UNPACKED);
        read.doubt = if call.is_obscured() {
            Some("its command is obscured")
        } else if args.is_clipped() {
            Some("its arguments were clipped")
        } else {
            args.stored().is_null().then_some("its arguments were not recorded")
        };
        read
    }

    /// The parts of its texts that may be paths. No shell is assumed, so they are cut in several ways.
    pub(crate) fn words(&self) -> impl Iterator<Item = &str> {
        let ends_word = |next: char| next.is_whitespace() || WORD_ENDS.contains(next);
        let words = self.texts.iter().flat_map(move |text| {
            let words = text.split(ends_word);
            let tails = words.clone().filter_map(|word| Some(word.rsplit_once(PATH_STARTS)?.1));
            let quoted = ['"', '\''].map(|quote| text.split(quote).skip(1).step_by(2));
            words.chain(tails).chain(quoted.into_iter().flatten())
        });
        words.chain(self.paths.iter().map(String::as_str)).filter(|word| !word.is_empty())
    }

    pub(crate) fn has_mask(&self) -> bool {
        self.texts.iter().any(|text| text.contains(mask::START))
    }

    fn add(&mut self, args: Value<'_>, unpack: usize) {
        let mut pending = vec![(args, false)];
        while let Some((value, is_path)) = pending.pop() {
            if let Some(text) = value.as_str() {
                self.paths.extend(is_path.then(|| text.to_string()));
                self.add_text(&text, unpack);
            }
            self.texts.extend(command_line(value).into_iter().chain(program_line(value)));
            pending.extend(value.items().map(|item| (item, is_path)));
            for (key, member) in value.members() {
                let key = key.as_str().unwrap_or_default();
                pending.push((member, PathArgument::named(&key).is_some() || key == "cwd"));
            }
        }
    }

    fn add_text(&mut self, text: &str, unpack: usize) {
        self.texts.push(text.to_owned());
        if text.contains("\\\n") || text.contains("\\\r\n") {
            self.texts.push(text.replace("\\\r\n", "").replace("\\\n", ""));
        }
        if unpack > 0
            && text.trim_start().starts_with(['{', '['])
            && let Ok(json) = Document::parse(text)
        {
            self.add(json.root(), unpack - 1);
        }
    }
}

/// An object such as `{command: "rm", args: ["-rf", "/"]}`, as one line.
fn program_line(object: Value<'_>) -> Option<String> {
    let is_among = |keys: &[&str], key: &str| keys.iter().any(|it| key.eq_ignore_ascii_case(it));
    let (mut program, mut rest) = (None, None);
    for (key, member) in object.members() {
        let key = key.as_str().unwrap_or_default();
        let line = || member.as_str().map(|text| text.to_string()).or_else(|| command_line(member));
        if is_among(&ARGUMENT_KEYS, &key) {
            rest = rest.or_else(line);
        } else if is_among(&PROGRAM_KEYS, &key) || is_command_argument(&key) {
            program = program.or_else(line);
        }
    }
    Some(format!("{} {}", program?, rest?))
}

/// A list of words, such as `["rm", "-rf", "/"]`, as one line.
fn command_line(list: Value<'_>) -> Option<String> {
    let words = list.items().filter(|item| !matches!(item.kind(), Kind::Array | Kind::Object));
    let words = Vec::from_iter(words.map(|word| word.as_str().unwrap_or(word.source().into())));
    (!words.is_empty()).then(|| words.join(" "))
}
