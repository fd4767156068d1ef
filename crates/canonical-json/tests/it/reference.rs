#![cfg(test)]

use evidence_canonical_json::{CanonicalJson, Document, ParseErrorKind};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Debug, Clone)]
enum Json {
    Number(f64),
    String(Vec<u16>),
    Array(Vec<Json>),
    Object(Vec<(Vec<u16>, Json)>),
}

fn quoted(units: &[u16], escape_all: bool) -> String {
    let mut out = String::from('"');
    for decoded in char::decode_utf16(units.iter().copied()) {
        match decoded {
            Err(lone) => out += &format!("\\u{:04x}", lone.unpaired_surrogate()),
            Ok(c) if escape_all => {
                out.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04X}")));
            }
            Ok(c) => {
                out += serde_json::to_string(&c)
                    .unwrap()
                    .strip_prefix('"')
                    .unwrap()
                    .strip_suffix('"')
                    .unwrap()
            }
        }
    }
    out + "\""
}

fn joined(brackets: [char; 2], parts: impl Iterator<Item = String>, comma: &str) -> String {
    format!("{}{}{}", brackets[0], parts.collect::<Vec<_>>().join(comma), brackets[1])
}

impl Json {
    fn loosely_written(&self, escape_all: bool) -> String {
        match self {
            Self::Number(number) => format!("{number:E}"),
            Self::String(units) => quoted(units, escape_all),
            Self::Array(items) => joined(
                ['[', ']'],
                items.iter().map(|item| item.loosely_written(escape_all)),
                " ,\n",
            ),
            Self::Object(members) => {
                let members = members.iter().map(|(key, value)| {
                    format!("{} :\t{}", quoted(key, escape_all), value.loosely_written(!escape_all))
                });
                joined(['{', '}'], members, ", ")
            }
        }
    }

    fn canonical(&self) -> String {
        match self {
            Self::Number(number) => ryu_js::Buffer::new().format(*number).to_owned(),
            Self::String(units) => quoted(units, false),
            Self::Array(items) => joined(['[', ']'], items.iter().map(Self::canonical), ","),
            Self::Object(members) => {
                let mut members = members.clone();
                members.retain(|(key, _)| String::from_utf16_lossy(key) != "__proto__");
                members.sort_by_key(|(key, _)| {
                    let name = String::from_utf16_lossy(key);
                    let index = name.parse::<u32>().ok().filter(|index| index.to_string() == name);
                    (index.unwrap_or(u32::MAX), key.clone())
                });
                let members = members.iter().map(|(k, v)| quoted(k, false) + ":" + &v.canonical());
                joined(['{', '}'], members, ",")
            }
        }
    }
}

fn units() -> impl Strategy<Value = Vec<u16>> {
    let unit = prop_oneof![0..0x80u16, 0xd7fe..0xd802u16, 0xdbfe..0xdc02u16, any::<u16>()];
    prop_oneof![
        prop::collection::vec(unit, 0..20),
        "[0-9]{1,2}|429496729[3-6]|__proto__|[ab]{0,3}".prop_map(|s| s.encode_utf16().collect()),
    ]
}

fn json() -> impl Strategy<Value = Json> {
    let finite = any::<f64>().prop_filter("finite", |number| number.is_finite());
    let leaf = prop_oneof![finite.prop_map(Json::Number), units().prop_map(Json::String)];
    leaf.prop_recursive(4, 40, 8, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Json::Array),
            prop::collection::btree_map(units(), inner, 0..8)
                .prop_map(Vec::from_iter)
                .prop_shuffle()
                .prop_map(Json::Object),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn agrees_with_the_literal_rule(json in json(), escape_all: bool) {
        let document = Document::parse(json.loosely_written(escape_all)).unwrap();
        prop_assert_eq!(document.root().canonical(), json.canonical());
    }

    #[test]
    fn short_numbers_print_as_their_double_does(text in r"-?(0|[1-9][0-9]{0,16})(\.0{0,8}[0-9]{1,9})?|-?0\.0{0,8}[0-9]{1,3}") {
        let document = Document::parse(text.as_str()).unwrap();
        prop_assert_eq!(document.root().canonical(), Json::Number(text.parse().unwrap()).canonical());
    }

    #[test]
    fn accepts_what_serde_json_accepts(text in r#"([\[\]{},:"\\ 0-2.e-]|"a"|"b":|null|é){0,10}"#) {
        let ours = Document::parse(text.as_str()).map_err(|error| error.kind);
        prop_assume!(!matches!(ours, Err(ParseErrorKind::DuplicateKey)));
        prop_assert_eq!(ours.is_ok(), serde_json::from_str::<serde_json::Value>(&text).is_ok());
    }

    #[test]
    fn long_strings_are_judged_as_serde_json_judges_them(contents in r#"(\\[ntr\\"/]|\\u00[0-9a-f]{2}|\\ud83d\\ude00|[ntru]|[a-zé]{0,40}){0,60}[\\"\n]?[a-z]{0,70}"#) {
        let text = format!("\"{contents}\"");
        let ours = Document::parse(text.as_str()).ok().and_then(|json| json.root().as_str().map(String::from));
        prop_assert_eq!(ours, serde_json::from_str::<String>(&text).ok());
    }

    #[test]
    fn plain_text_is_escaped_and_read_back(text in r#"([\x00-\x7fé😀]|[nt"\\\n\t]{1,3}|[a-z]{0,40}){0,40}"#) {
        let json = CanonicalJson::of(text.as_str());
        prop_assert_eq!(json.as_str(), serde_json::to_string(&text).unwrap());
        let document = Document::parse(json.as_str()).unwrap();
        prop_assert_eq!(document.root().as_str().unwrap(), text);
    }
}
