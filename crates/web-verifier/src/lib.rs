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
use evidence_verify::{Source, Trust, Verifier};
use wasm_bindgen::prelude::wasm_bindgen;

/// Verifies a zip, and gives the HTML of its job page's body.
///
/// `trusted_keys` is blank, or key ids separated by white space or commas. Anything else is an
/// error, so that a mistyped id cannot lead to a PASS that has not checked the signer.
#[wasm_bindgen]
pub fn check(zip: &[u8], trusted_keys: &str) -> Result<String, String> {
    let verifier = Verifier { trust: trust(trusted_keys)?, ..Verifier::default() };
    Ok(evidence_page::body(&Inspection::of(&verifier, Source::Zip(zip))))
}

fn trust(keys: &str) -> Result<Option<Trust>, String> {
    if keys.trim().is_empty() {
        return Ok(None);
    }
    let one_a_line = keys.replace(|c: char| c == ',' || c.is_whitespace(), "\n");
    one_a_line
        .parse()
        .map(Some)
        .map_err(|_| "A key id is 64 hex digits. Check what you typed.".into())
}
