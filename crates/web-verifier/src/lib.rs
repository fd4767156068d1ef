//! What the offline verifier page calls: the native verifier and job page, built as WebAssembly.
//!
//! `cargo xtask web-verifier` builds the page. Its script only passes bytes in and shows the
//! answer, so the browser's verdict is that of `evidence-verify`.
//!
//! ```
//! let page = evidence_web_verifier::check(b"not a zip", "");
//! assert!(page.is_ok_and(|html| html.contains("FAIL")));
//! assert!(evidence_web_verifier::check(b"not a zip", "not a key id").is_err());
//! ```

use evidence_replay::Inspection;
use evidence_replay::words::count;
use evidence_verify::{Origin, Source, Trust, Verdict, Verifier, printable};
use maud::html;
use wasm_bindgen::prelude::wasm_bindgen;

/// Verifies a zip, and gives the HTML of its job page's body.
///
/// `trusted_keys` is blank, or the text of a [trust file](Trust).
pub fn check(zip: &[u8], trusted_keys: &str) -> Result<String, String> {
    let trust = (!trusted_keys.trim().is_empty()).then(|| trusted_keys.into());
    Ok(Batch::new(trust)?.page(zip))
}

/// Any number of bundles, checked against the same keys.
#[wasm_bindgen]
#[derive(Debug)]
pub struct Batch {
    verifier: Verifier,
    rows: Vec<Row>,
}

#[derive(Debug)]
struct Row {
    name: String,
    passed: bool,
    word: String,
    reason: String,
}

#[wasm_bindgen]
impl Batch {
    /// Takes the contents of a [trust file](Trust), if there is one. A mistake in it is an error,
    /// so that it cannot lead to a PASS that has not checked the signer.
    #[wasm_bindgen(constructor)]
    pub fn new(trust_file: Option<Vec<u8>>) -> Result<Self, String> {
        let trust = trust_file.as_deref().map(Trust::from_bytes).transpose();
        let trust = trust.map_err(|error| format!("The trust file cannot be used: {error}."))?;
        Ok(Self { verifier: Verifier { trust, ..Verifier::default() }, rows: Vec::new() })
    }

    /// Verifies a zip, and gives the HTML of its job page's body.
    pub fn page(&self, zip: &[u8]) -> String {
        evidence_page::body(&Inspection::of(&self.verifier, Source::Zip(zip)))
    }

    /// Verifies a zip for the [overview](Self::overview).
    pub fn add(&mut self, name: &str, zip: &[u8]) {
        self.note(name, &self.verifier.verify(Source::Zip(zip)));
    }

    /// Fails a file that could not be read.
    #[wasm_bindgen(js_name = addUnreadable)]
    pub fn add_unreadable(&mut self, name: &str, reason: &str) {
        self.note(name, &self.verifier.unreadable(reason));
    }

    /// The HTML of the overall verdict, which is PASS only if every file passed, and of each
    /// file's own. A button's value is its file's place in the order of adding.
    pub fn overview(&self) -> String {
        let failed = self.rows.iter().filter(|row| !row.passed).count();
        let passed = failed == 0 && !self.rows.is_empty();
        let bundles = count(self.rows.len() as u64, "bundle");
        let origin =
            if self.verifier.trust.is_some() { Origin::Trusted } else { Origin::NotChecked };
        let tone = |passed| if passed { "good" } else { "error" };
        let mut rows: Vec<_> = self.rows.iter().enumerate().collect();
        rows.sort_by_key(|(_, row)| row.passed);
        let overview = html! {
            p #overall .notice .(tone(passed)) {
                @if passed { b { "PASS" } ": all " (bundles) " passed; " (origin) }
                @else { b { "FAIL" } ": " (failed) " of " (bundles) " failed" }
            }
            table .card {
                @for (place, row) in rows {
                    tr {
                        td { span .tag .(tone(row.passed)) { (row.word) } }
                        td { button value=(place) { (printable(&row.name)) } }
                        td { (printable(&row.reason)) }
                    }
                }
            }
        };
        overview.into_string()
    }

    fn note(&mut self, name: &str, verdict: &Verdict) {
        let (word, reason) = (verdict.word().to_owned(), verdict.reason());
        self.rows.push(Row { name: name.to_owned(), passed: verdict.passed(), word, reason });
    }
}
