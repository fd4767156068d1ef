//! Clipping, flags, custom rules and files.

use evidence_redact::{PatternError, Redactor};
use fastrand::Rng;
use proptest::prelude::*;

use crate::cases::{Case, secret};
use crate::rules::{HARMLESS, SECRETS};

fn masked(redactor: &Redactor, text: &str) -> String {
    redactor.text(text, usize::MAX).as_str().to_owned()
}

#[test]
fn clean_text_is_borrowed_and_cut_between_characters() {
    let text = "日本語のテキスト";
    let whole = Redactor::default().text(text, text.len());
    assert!(std::ptr::eq(whole.as_str(), text) && !whole.clipped() && !whole.guessable());
    let cut = Redactor::default().text(text, 8);
    assert_eq!((cut.as_str(), cut.clipped()), ("日本", true));
}

#[test]
fn every_cut_is_a_start_of_the_whole_result() {
    let (redactor, mut rng) = (Redactor::default(), Rng::with_seed(3));
    for template in SECRETS.split("\n\n") {
        let text = Case::new(template, &mut rng).text;
        let whole = masked(&redactor, &text);
        for max_bytes in 0..=whole.len() {
            let cut = redactor.text(&text, max_bytes);
            let kept = cut.as_str();
            assert!(kept.len() <= max_bytes && whole.starts_with(kept), "{kept}");
            assert_eq!(cut.clipped(), kept != whole, "{kept}");
            assert!(!kept.ends_with("[red"), "{kept}");
        }
    }
}

#[test]
fn what_marks_a_secret_may_lie_far_past_the_cut() {
    let body = "‹base64:64›\n".repeat(100);
    for template in [format!("{body}-----END PRIVATE KEY-----"), "a://b:‹alnum:3000›@c".into()]
    {
        let case = Case::new(&template, &mut Rng::with_seed(4));
        let text = format!("{}{}", case.text, "\nmore".repeat(100_000));
        let redacted = Redactor::default().text(&text, 100);
        assert!(!case.leaks_into(redacted.as_str()));
        assert_eq!(redacted.as_str().len(), 100, "the room that a mask makes is used");
    }
}

#[test]
fn only_passwords_are_guessable() {
    let guessable = |template| {
        let text = Case::new(template, &mut Rng::with_seed(5)).text;
        let redacted = Redactor::default().text(&text, 1000);
        assert!(redacted.as_str().contains("[redacted"), "{template}");
        redacted.guessable()
    };
    assert!(!guessable("GITHUB_TOKEN=ghp_‹alnum:36›"));
    assert!(!guessable("-----BEGIN PRIVATE KEY-----\n‹base64:64›"));
    assert!(guessable("ghp_‹alnum:36› password=‹word›"));
    assert!(guessable("password=\"ghp_‹alnum:36› ‹word›\""));
    assert!(guessable("Authorization: Basic ‹base64:20›"));
    assert!(guessable("redis://:‹word›@cache"));
}

#[test]
fn operators_add_patterns() {
    let patterns = [r"ACME-\d{6}".to_owned(), r"badge (?<secret>\w+)".to_owned()];
    let redactor = Redactor::with_patterns(&patterns).unwrap();
    assert_eq!(masked(&redactor, "ACME-123456, badge ab12"), "[redacted], badge [redacted]");
    assert_eq!(masked(&redactor, "ACME-\x1b[1m123456!"), "[redacted]!");
    assert!(redactor.text("ACME-123456", 100).guessable());
}

#[test]
fn a_bad_pattern_is_named() {
    let error = |pattern: &str| Redactor::with_patterns(&[pattern.to_owned()]).unwrap_err();
    assert!(matches!(error("(open"), PatternError::Invalid { .. }));
    assert_eq!(
        error("(open").to_string(),
        "redaction pattern `(open` is not valid: unclosed group"
    );
    for pattern in ["", "a*", r"\b", "a|"] {
        assert_eq!(error(pattern), PatternError::MatchesEmpty { pattern: pattern.to_owned() });
    }
}

#[test]
fn hosts_add_literals_at_any_time() {
    let (redactor, word) = (Redactor::default(), secret("word"));
    assert_eq!(masked(&redactor, &word), word);
    redactor.add_secret(&format!("{word}\n")).unwrap();
    assert_eq!(masked(&redactor, &format!("x{word}y")), "x[redacted]y");
    redactor.add_secret("a\"b/é😀 c").unwrap();
    for spelling in [r#"a\"b\/\u00e9\ud83d\ude00 c"#, "a%22b%2F%C3%A9%F0%9F%98%80%20c"] {
        assert_eq!(masked(&redactor, spelling), "[redacted]");
    }
    assert!(redactor.add_secret(" ab ").is_err());
    assert!(!format!("{redactor:?}").contains(&word));
}

#[test]
fn literals_are_found_with_backslashes_and_in_base64() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let (redactor, literal) = (Redactor::default(), format!(r"a\b{}\n", secret("alnum:16")));
    redactor.add_secret(&literal).unwrap();
    assert_eq!(masked(&redactor, &literal), "[redacted]");
    assert_eq!(masked(&redactor, &serde_json::json!(literal).to_string()), "\"[redacted]\"");
    for user in ["", "a:", "abc:"] {
        let encoded = BASE64_STANDARD.encode(format!("{user}{literal}"));
        assert!(!masked(&redactor, &encoded).contains(&encoded[10..18]));
    }
}

#[test]
fn files_are_searched_in_any_encoding() {
    let redactor = Redactor::default();
    let text = format!("# {}\r\nDB_PASSWORD={}\r\n", "é".repeat(50_000), secret("word"));
    for text in [format!("\u{feff}{text}"), text] {
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        let binary = [b"\xff\x00", text.as_bytes(), b"\x80"].concat();
        for bytes in [text.as_bytes(), &little, &big, &binary] {
            assert!(redactor.finds_secret(bytes));
        }
    }
    assert!(redactor.finds_secret(b"\xef\xbb\xbfpassword: sunflower"));
    assert!(redactor.finds_secret(b"PASSWORD=gr\xfcn-\xe4pfel"));
    let mut noise = vec![0; 256 * 1024];
    Rng::with_seed(6).fill(&mut noise);
    assert!(!redactor.finds_secret(&noise) && !redactor.finds_secret(b""));
}

/// Scraps of the cases, which reach the rules far more often than random text would.
pub(crate) fn scraps() -> impl Strategy<Value = String> {
    let all = Case::new(&[SECRETS, HARMLESS].concat(), &mut Rng::with_seed(8)).text;
    let scrap = (0..all.len(), 1..80_usize).prop_map(move |(at, length)| {
        all[all.floor_char_boundary(at)..all.floor_char_boundary(at + length)].to_owned()
    });
    let noise = r#"[\\"'\n\r\x1b%&:=<>\[\]{} nu0é語😀-]{1,4}"#;
    prop::collection::vec(prop_oneof![3 => scrap, 1 => noise], 0..8).prop_map(|all| all.concat())
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_text_fits_and_is_flagged(text in scraps(), max_bytes in 0..400_usize) {
        let redactor = Redactor::default();
        let (whole, cut) = (masked(&redactor, &text), redactor.text(&text, max_bytes));
        prop_assert!(cut.as_str().len() <= max_bytes && whole.starts_with(cut.as_str()));
        prop_assert_eq!(cut.clipped(), cut.as_str() != whole);
        prop_assert_eq!(redactor.finds_secret(text.as_bytes()), whole != text);
    }
}
