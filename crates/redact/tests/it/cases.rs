//! Templates of cases. Every made-up secret is drawn at run time.
//!
//! `‹alphabet:length›` is a secret, `«alphabet:length»` is harmless, and `¶` is an empty line.

use fastrand::Rng;

pub(crate) struct Case {
    pub(crate) text: String,
    pub(crate) secrets: Vec<String>,
}

impl Case {
    pub(crate) fn new(template: &str, rng: &mut Rng) -> Self {
        let mut case = Self { text: String::new(), secrets: Vec::new() };
        for piece in template.replace('¶', "").split_inclusive(['›', '»']) {
            let (text, source) = piece.split_once(['‹', '«']).unwrap_or((piece, ""));
            case.text += text;
            if !source.is_empty() {
                let drawn = draw(source.trim_end_matches(['›', '»']), rng);
                case.text += &drawn;
                case.secrets.extend(source.ends_with('›').then_some(drawn));
            }
        }
        case
    }

    /// Whether eight characters in a row of any secret are in `text`.
    pub(crate) fn leaks_into(&self, text: &str) -> bool {
        let leaks =
            |secret: &String| (8..=secret.len()).any(|end| text.contains(&secret[end - 8..end]));
        self.secrets.iter().any(leaks)
    }
}

/// A made-up secret, the same for each `source`.
pub(crate) fn secret(source: &str) -> String {
    draw(source, &mut Rng::with_seed(7))
}

fn draw(source: &str, rng: &mut Rng) -> String {
    let (name, length) = source.split_once(':').unwrap_or((source, "0"));
    let alnum: String = ('0'..='9').chain('a'..='z').chain('A'..='Z').collect();
    let alphabet = match name {
        "letters" => return syllables(5, rng),
        "word" => return syllables(5, rng) + &draw("digits:2", rng),
        "phrase" => return [(); 4].map(|()| syllables(3, rng)).join(" "),
        "digits" => alnum[1..10].to_owned(),
        "hex" => alnum[..16].to_owned(),
        "upper" => alnum[36..].to_owned() + "234567",
        "url" => alnum + "-_",
        "base64" => alnum + "+/",
        "mixed" => alnum + "!%*+^-_",
        "symbols" => alnum + "!#$%&()*+,-./:;<=>?@[]^_{|}~",
        _ => alnum,
    };
    (0..length.parse().unwrap_or(0)).map(|_| pick(&alphabet, rng)).collect()
}

fn syllables(count: usize, rng: &mut Rng) -> String {
    (0..count).flat_map(|_| [pick("bdfgklmnprstvz", rng), pick("aeiou", rng)]).collect()
}

fn pick(alphabet: &str, rng: &mut Rng) -> char {
    alphabet.as_bytes()[rng.usize(..alphabet.len())].into()
}

/// The ways in which tools show a text.
pub(crate) fn presentations(text: &str) -> [(&'static str, String); 12] {
    let each_line = |show: &dyn Fn(usize, &str) -> String| {
        let lines = text.split('\n').enumerate().map(|(index, line)| show(index + 8, line));
        lines.collect::<Vec<_>>().join("\n")
    };
    let in_json = |text: &str| serde_json::json!({"stdout": text}).to_string();
    let coloured = each_line(&|_, line| format!("\x1b[32m{line}\x1b[0m"));
    [
        ("plain", text.to_owned()),
        ("crlf", text.replace('\n', "\r\n") + "\r\n"),
        ("cat -n", each_line(&|number, line| format!("{number:6}\t{line}"))),
        ("grep -rn", each_line(&|number, line| format!("deploy/app.cfg:{number}:{line}"))),
        ("log", each_line(&|_, line| format!("2026-11-02T09:07:51.172Z {line}"))),
        ("compose", each_line(&|_, line| format!("web-1  | {line}"))),
        ("added", each_line(&|_, line| format!("+{line}"))),
        ("removed", each_line(&|_, line| format!("-{line}"))),
        ("json", in_json(text)),
        ("json twice", in_json(&in_json(text))),
        ("coloured json", in_json(&coloured)),
        ("coloured", coloured),
    ]
}
