//! What the offline verifier page calls: the native verifier, policy and job page, built as
//! WebAssembly.
//!
//! `cargo xtask web-verifier` builds the page. Its script only passes bytes in and shows the
//! answer, so the browser's verdict is that of `evidence-verify`.
//!
//! ```
//! let page = evidence_web_verifier::check(b"not a zip", "");
//! assert!(page.is_ok_and(|html| html.contains("FAIL")));
//! assert!(evidence_web_verifier::check(b"not a zip", "not a key id").is_err());
//! ```

mod advice;
mod batch;
mod inputs;
mod sheet;

pub use batch::Batch;
use evidence_replay::Inspection;
use evidence_verify::Source;
pub use inputs::{Inputs, field_of};

/// Verifies a zip, and gives the HTML of its job page's body.
///
/// `trusted_keys` is blank, or the text of a [trust file](evidence_verify::Trust).
pub fn check(zip: &[u8], trusted_keys: &str) -> Result<String, String> {
    let mut inputs = Inputs::default();
    if !trusted_keys.trim().is_empty() {
        inputs.keys(None, trusted_keys.as_bytes())?;
    }
    Ok(evidence_page::body(&Inspection::of(&inputs.verifier, Source::Zip(zip))))
}
