//! The built-in rules.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::mask::Secret;
use crate::view::View;

const RULES: [(Option<&str>, &str); 3] = [
    (Some("github"), r"(?-u)\b(gh[pousr]_\w{30,})"),
    (None, r"(?-u)://[^\s:/]*:([^\s@/]+)@"),
    (None, r#"(?i-u)(?:password|secret|api_key)"?\s*[:=]\s*"?([^\s"]+)"#),
];

pub(crate) fn find(view: &View<'_>) -> Vec<Secret> {
    static COMPILED: LazyLock<[Option<Regex>; 3]> =
        LazyLock::new(|| RULES.map(|(_, pattern)| Regex::new(pattern).ok()));
    let mut found = Vec::new();
    for ((kind, _), regex) in RULES.into_iter().zip(COMPILED.iter().flatten()) {
        let values = regex.captures_iter(view.text()).filter_map(|all| all.get(1));
        found.extend(values.map(|value| Secret { range: value.range(), kind }));
    }
    found
}
