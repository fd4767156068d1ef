//! What a rule can read in a call's arguments.

use evidence_verify::format::{PathArgument, is_command_argument};
use evidence_verify::json::Document;
use evidence_verify::schema::ToolCall;
use evidence_verify::{Kind, Value};

/// How often JSON in a string is unpacked within other such JSON.
const MOST_UNPACKED: usize = 4;
/// What separates the words of a command, in any shell or language.
const WORD_ENDS: &str = "\"'`;|&<>()=,{}[]";

#[derive(Default)]
pub(crate) struct Arguments {
    /// Each string, and each command as it would be run.
    pub(crate) texts: Vec<String>,
    /// The strings whose names say that they are paths.
    pub(crate) paths: Vec<String>,
    /// Why that is not all, if it is not.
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

    /// The words of its texts, any of which may be a path.
    pub(crate) fn words(&self) -> impl Iterator<Item = &str> {
        let ends_word = |next: char| next.is_whitespace() || WORD_ENDS.contains(next);
        let words = self.texts.iter().flat_map(move |text| text.split(ends_word));
        words.chain(self.paths.iter().map(String::as_str)).filter(|word| !word.is_empty())
    }

    fn add(&mut self, args: Value<'_>, unpack: usize) {
        let mut pending = vec![(args, false)];
        while let Some((value, is_path)) = pending.pop() {
            if let Some(text) = value.as_str() {
                self.paths.extend(is_path.then(|| text.to_string()));
                self.add_text(&text, unpack);
            }
            self.texts.extend(command_line(value));
            pending.extend(value.items().map(|item| (item, is_path)));
            let command = value.members().find_map(|(key, member)| {
                member
                    .as_str()
                    .filter(|_| key.as_str().is_some_and(|key| is_command_argument(&key)))
            });
            for (key, member) in value.members() {
                let key = key.as_str().unwrap_or_default();
                pending.push((member, PathArgument::named(&key).is_some() || key == "cwd"));
                if let Some((command, rest)) = command
                    .as_ref()
                    .zip(is_command_argument(&key).then(|| command_line(member)).flatten())
                {
                    self.texts.push(format!("{command} {rest}"));
                }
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

/// A list of words, such as `["rm", "-rf", "/"]`, as one line.
fn command_line(list: Value<'_>) -> Option<String> {
    let words = list.items().filter(|item| !matches!(item.kind(), Kind::Array | Kind::Object));
    let words = Vec::from_iter(words.map(|word| word.as_str().unwrap_or(word.source().into())));
    (!words.is_empty()).then(|| words.join(" "))
}
