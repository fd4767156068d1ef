//! Contents with their secrets masked. A file is masked whole and only then compared, because a
//! secret is often known by what stands around it, outside the hunk.

use std::cell::OnceCell;
use std::collections::HashSet;

use evidence_bundle_format::mask;
use evidence_redact::{JobMemory, Redactor};
use evidence_replay::Replay;
use evidence_verify::Digest;
use evidence_verify::json::Document;

pub(crate) struct Masker<'a> {
    redactor: &'a Redactor,
    replay: &'a Replay,
    /// A secret that one file gives away is masked in the others too.
    memory: JobMemory,
    logged_lines: OnceCell<HashSet<Digest>>,
}

impl<'a> Masker<'a> {
    pub(crate) fn new(redactor: &'a Redactor, replay: &'a Replay) -> Self {
        Self { redactor, replay, memory: JobMemory::default(), logged_lines: OnceCell::new() }
    }

    /// The first pass, by the rules. They are shown the file's name, which may say that it is a key.
    pub(crate) fn by_rules(&mut self, path: &str, text: &str) -> Option<String> {
        let file =
            Document::parse(serde_json::json!({"path": path, "content": text}).to_string()).ok()?;
        let masked = self.redactor.json(file.root(), usize::MAX);
        self.memory.learn(masked.clues());
        let masked = Document::parse(masked.as_json()).ok().filter(|_| !masked.clipped())?;
        Some(masked.root().field("content").as_str()?.into_owned())
    }

    /// The second pass, once all files have had the first.
    pub(crate) fn by_memory(&self, text: &str) -> String {
        let masked = self.memory.text(text, false, usize::MAX);
        masked.as_ref().map_or(text, |masked| masked.as_str()).to_owned()
    }

    /// Masks a line of a file in which only the recorder knew a secret. The recorder masked the
    /// log, so the line is shown only as far as the log has it too: whole, or as a setting's name
    /// and value.
    pub(crate) fn unless_logged(&self, line: &str) -> String {
        let logged = self.logged_lines.get_or_init(|| logged_lines(self.replay));
        let is_logged = |text: &str| text.trim().is_empty() || logged.contains(&key(text));
        match setting(line).filter(|(name, _)| is_logged(name)) {
            _ if is_logged(line) => line.to_owned(),
            Some((_, value)) if is_logged(value) => line.to_owned(),
            Some((name, _)) => format!("{name}{}", mask::PLAIN),
            None => mask::PLAIN.to_owned(),
        }
    }
}

/// Splits a line such as `PORT=8080` into `PORT=` and `8080`.
fn setting(line: &str) -> Option<(&str, &str)> {
    Some(line.split_at(line.find(['=', ':'])? + 1))
}

/// A line without the number that a tool for reading files puts before it.
fn unnumbered(line: &str) -> &str {
    let rest = line.trim_start().trim_start_matches(|it: char| it.is_ascii_digit());
    rest.strip_prefix(['\t', '→']).unwrap_or(line)
}

/// A digest stands for a line, so that the log is not held a second time.
fn key(line: &str) -> Digest {
    Digest::of(line.trim().as_bytes())
}

fn logged_lines(replay: &Replay) -> HashSet<Digest> {
    let mut lines = HashSet::new();
    for step in 1..=replay.total() {
        replay.read(step, |event| {
            let mut values = vec![event.data];
            while let Some(value) = values.pop() {
                for line in value.as_str().iter().flat_map(|text| text.lines()).map(unnumbered) {
                    let name = setting(line).map(|(name, _)| name);
                    lines.extend(name.into_iter().chain([line]).map(key));
                }
                values.extend(value.items().chain(value.members().map(|(_, value)| value)));
            }
        });
    }
    lines
}
