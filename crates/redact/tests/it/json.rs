//! Redacting and fitting JSON.

use evidence_canonical_json::Document;
use evidence_redact::{RedactedJson, Redactor};
use fastrand::Rng;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::cases::{Case, secret};
use crate::text::scraps;

fn redact(json: &str, max_bytes: usize) -> RedactedJson {
    let redacted = Redactor::default().json(Document::parse(json).unwrap().root(), max_bytes);
    assert!(redacted.as_json().len() <= max_bytes.max(2), "{}", redacted.as_json());
    Document::parse(redacted.as_json()).unwrap();
    redacted
}

fn parsed(redacted: &RedactedJson) -> Value {
    serde_json::from_str(redacted.as_json()).unwrap()
}

#[test]
fn clean_values_come_out_compact_and_in_order() {
    let redacted = redact(r#"{ "b": [1.0, -0, 1e21, null], "2": "\u0041\ud83d", "a": {} }"#, 100);
    assert_eq!(redacted.as_json(), r#"{"b":[1,0,1e+21,null],"2":"A\ud83d","a":{}}"#);
    assert!(!redacted.clipped() && !redacted.guessable());
}

#[test]
fn a_place_marks_a_secret() {
    let templates = [
        r#"{"user":"app","password":"‹phrase›","max_tokens":4096}"#,
        r#"{"pass\u0077ord":"‹word›","pin":‹digits:8›}"#,
        r#"{"password":{"type":"plain","old":["‹letters›"],"next":‹digits:9›}}"#,
        r#"{"credentials":{"user":"app","github":"‹alnum:20›"}}"#,
        r#"[{"value":"‹letters›","name":"DB_PASSWORD"},{"name":"HOST","value":"db"}]"#,
        r#"[["Accept","*/*"],["Authorization","Bearer ‹url:30›"],["X-Api-Key","‹letters›"]]"#,
        r#"["Accept","*/*","X-Auth-Token","‹alnum:20›"]"#,
        r#"{"Cookie":"theme=dark; sid=‹alnum:20›"}"#,
        r#"["deploy","--password","‹letters›","--verbose"]"#,
        r#"["curl","-u","admin:‹word›","https://ci.example.test"]"#,
        r#"{"command":"mysql","args":["-u","root","-p‹word›"]}"#,
        r#"{"kind":"Secret","data":{"url":"‹base64:20›"},"type":"Opaque"}"#,
        r#"{"kty":"oct","kid":"a","k":"‹url:43›"}"#,
        r#"{"selector":"input[name=password]","text":"‹letters›"}"#,
    ];
    let mut all = String::new();
    for template in templates {
        let case = Case::new(template, &mut Rng::with_seed(1));
        let redacted = redact(&case.text, 1000);
        assert!(!case.leaks_into(redacted.as_json()) && redacted.guessable(), "{template}");
        all.extend([redacted.as_json(), "\n"]);
    }
    insta::assert_snapshot!(all);
}

#[test]
fn what_is_only_about_a_secret_is_kept() {
    let template = r#"{"password":{"type":"string","minLength":8},"secret":null,"auth":true,
        "fields":["user","password","email"],"api_key":"${API_KEY}","key":"«hex:64»","token":7,
        "argv":["docker","run","-p","80:80","--password-file","/run/a"],"pageToken":"«url:30»"}"#;
    let text = Case::new(template, &mut Rng::with_seed(1)).text;
    assert_eq!(redact(&text, 1000).as_json(), Document::parse(text).unwrap().root().compact());
}

#[test]
fn changed_keys_stay_unique() {
    let template = r#"{"ghp_‹alnum:36›":1,"ghp_‹alnum:36›":2,"[redacted:github]":3,
        "__proto__":4,"__proto___":5}"#;
    assert_eq!(
        redact(&Case::new(template, &mut Rng::with_seed(1)).text, 1000).as_json(),
        r#"{"[redacted:github]#2":1,"[redacted:github]#3":2,"[redacted:github]":3,"__proto___#4":4,"__proto___":5}"#
    );
}

#[test]
fn no_digit_of_an_integer_is_lost() {
    let redacted = redact("[9007199254740992,9007199254740993,-12345678901234567890,0.1]", 100);
    assert_eq!(
        redacted.as_json(),
        r#"[9007199254740992,"9007199254740993","-12345678901234567890",0.1]"#
    );
}

#[test]
fn a_path_survives_long_and_wide_neighbours() {
    let path = format!("{}main.rs", "src/".repeat(40));
    let wide: serde_json::Map<_, _> = (0..20_000).map(|n| (format!("k{n}"), json!(n))).collect();
    for content in [json!("line\n".repeat(500_000)), json!(vec!["item"; 20_000]), json!(wide)] {
        let redacted = redact(&json!({"content": content, "path": path}).to_string(), 1000);
        assert_eq!(parsed(&redacted)["path"], path);
        assert!(redacted.clipped() && redacted.as_json().len() > 900, "{}", redacted.as_json());
    }
}

#[test]
fn deep_values_become_text() {
    let inner = format!(r#"{{"password":"{}"}}"#, secret("word"));
    let deep = format!("{}{inner}{}", "[".repeat(4990), "]".repeat(4990));
    for max_bytes in [50, 1000, 100_000] {
        let redacted = redact(&deep, max_bytes);
        assert!(redacted.as_json().bytes().take_while(|&byte| byte == b'[').count() <= 64);
        assert!(!redacted.as_json().contains(&secret("word")));
        assert_eq!(redacted.clipped(), max_bytes < deep.len());
    }
}

#[test]
fn literals_are_found_in_numbers_and_keys() {
    let redactor = Redactor::default();
    redactor.add_secret("86753091").unwrap();
    let document = Document::parse(r#"{"a86753091":86753091}"#).unwrap();
    assert_eq!(redactor.json(document.root(), 100).as_json(), r#"{"a[redacted]":"[redacted]"}"#);
}

#[test]
fn the_answer_to_a_question_for_a_secret_is_one() {
    let stored = |question: &str, answer: &str| {
        let (question, answer) =
            (Document::parse(question).unwrap(), Document::parse(answer).unwrap());
        Redactor::default().answer(question.root(), answer.root(), 100).as_json().to_owned()
    };
    let asks = r#"{"message":"Enter the database password"}"#;
    assert_eq!(stored(asks, r#"{"value":"plum!Tree42"}"#), r#"{"value":"[redacted]"}"#);
    assert_eq!(stored(asks, r#""not now""#), r#""not now""#);
    assert_eq!(stored(r#"{"message":"Which build?"}"#, r#""plum!Tree42""#), r#""plum!Tree42""#);
}

fn values() -> impl Strategy<Value = Value> {
    let number =
        prop_oneof![any::<i64>().prop_map(Value::from), any::<f64>().prop_map(Value::from)];
    let leaf =
        prop_oneof![number, any::<bool>().prop_map(Value::from), scraps().prop_map(Value::from)];
    leaf.prop_recursive(4, 30, 6, |inner| {
        let key = prop_oneof!["password|name|value|__proto__|[a-c]{0,3}", scraps()];
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec((key, inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_value_fits_and_is_clipped_only_if_it_must_be(value in values(), max_bytes in 0..600_usize) {
        let text = value.to_string();
        let (whole, fitted) = (redact(&text, usize::MAX), redact(&text, max_bytes));
        prop_assert!(!whole.clipped());
        prop_assert_eq!(fitted.clipped(), fitted.as_json() != whole.as_json());
        let exact = redact(&text, whole.as_json().len().max(text.len() / 2));
        prop_assert_eq!(exact, whole);
    }
}
