#![cfg(test)]

use evidence_canonical_json::{DEFAULT_MAX_DEPTH, Document, ParseErrorKind, Text, utf16_len};

fn canonical(text: &str) -> String {
    Document::parse(text).unwrap().root().canonical()
}

#[test]
fn numbers_print_as_in_javascript() {
    assert_eq!(
        canonical("[-0, 2.50, 1E3, 1e21, 0.0000001, 0.000002, 12345678901234567890, 1e-999]"),
        "[0,2.5,1000,1e+21,1e-7,0.000002,12345678901234567000,0]"
    );
}

#[test]
fn index_keys_lead_and_the_rest_sort_by_utf16() {
    assert_eq!(
        canonical(r#"{"ｚ":0,"😀":0,"4294967295":0,"4294967294":0,"07":0,"\u0038":0,"":0}"#),
        r#"{"8":0,"4294967294":0,"":0,"07":0,"4294967295":0,"😀":0,"ｚ":0}"#
    );
}

#[test]
fn proto_is_left_out_only_when_sorted() {
    let document = Document::parse(r#"{"z":1,"\u005f_proto__":2}"#).unwrap();
    assert_eq!(document.root().canonical(), r#"{"z":1}"#);
    assert_eq!(document.root().compact(), r#"{"z":1,"__proto__":2}"#);
}

#[test]
fn lone_surrogates_survive() {
    let json = r#""\uD83D\uD83D\uDE00\/\u000A\u001B\uDE00""#;
    let exact = r#""\ud83d😀/\n\u001b\ude00""#;
    assert_eq!(canonical(json), exact);
    let text: Text = serde_json::from_str(json).unwrap();
    assert_eq!(text.as_str(), "\u{fffd}😀/\n\u{1b}\u{fffd}");
    assert_eq!(utf16_len(&text), 7);
    assert_eq!(serde_json::to_string(&text).unwrap(), exact);
}

#[test]
fn refusals_say_what_and_where() {
    for (text, kind, offset) in [
        (r#"{"k":1,"\u006b":2}"#, ParseErrorKind::DuplicateKey, 7),
        ("[2e308]", ParseErrorKind::NumberOutOfRange, 1),
        (r#"{"k":"v"#, ParseErrorKind::CutShort, 7),
        ("\"a\tb\"", ParseErrorKind::ControlCharacter, 2),
        (r#""\u+123""#, ParseErrorKind::InvalidEscape, 1),
        ("[1,]", ParseErrorKind::Expected("a JSON value"), 3),
        ("01", ParseErrorKind::Expected("the end of the JSON"), 1),
    ] {
        let error = Document::parse(text).unwrap_err();
        assert_eq!((error.kind, error.offset), (kind, offset), "{text}");
    }
}

#[test]
fn nesting_works_up_to_the_limit() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(canonical(&nested(DEFAULT_MAX_DEPTH)), nested(DEFAULT_MAX_DEPTH));
    let error = Document::parse(nested(DEFAULT_MAX_DEPTH + 1)).unwrap_err();
    assert_eq!(error.kind, ParseErrorKind::TooDeep(DEFAULT_MAX_DEPTH));
}
