use base64::prelude::{BASE64_STANDARD, Engine};
use evidence_verify::Digest;
use maud::{DOCTYPE, PreEscaped, html};

const STYLE: &str = concat!(include_str!("page.css"), include_str!("steps.css"));

/// The document around a page's body: its style sheet and its content security policy.
///
/// The policy names the style and the script by hash, so nothing in the body can add to them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Shell<'a> {
    /// Rules to add to the job page's own.
    pub style: &'a str,
    /// A module script, which may compile WebAssembly. It must not hold `</script`.
    pub script: Option<&'a str>,
}

impl Shell<'_> {
    /// The whole document. `title` is text, and `body` is trusted HTML.
    pub fn around(&self, title: &str, body: &str) -> String {
        let document = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(self.content_security_policy());
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta name="referrer" content="no-referrer";
                    title { (title) }
                    style { (PreEscaped(self.whole_style())) }
                }
                body {
                    (PreEscaped(body))
                    @if let Some(script) = self.script {
                        script type="module" { (PreEscaped(script)) }
                    }
                }
            }
        };
        document.into_string()
    }

    pub(crate) fn content_security_policy(&self) -> String {
        let style = hash_source(&self.whole_style());
        let script = self.script.map(hash_source);
        let script = script.map(|hash| format!("; script-src {hash} 'wasm-unsafe-eval'"));
        let script = script.unwrap_or_default();
        format!(
            "default-src 'none'; base-uri 'none'; form-action 'none'; style-src {style}{script}"
        )
    }

    fn whole_style(&self) -> String {
        [STYLE, self.style].concat()
    }
}

/// A browser hashes an element's text after it has turned CRLF into a newline.
fn hash_source(text: &str) -> String {
    let digest = Digest::of(text.replace("\r\n", "\n").as_bytes());
    format!("'sha256-{}'", BASE64_STANDARD.encode(digest.as_bytes()))
}
