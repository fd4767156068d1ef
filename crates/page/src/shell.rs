use base64::prelude::{BASE64_STANDARD, Engine};
use evidence_verify::Digest;
use maud::{DOCTYPE, PreEscaped, html};

use crate::medium::Medium;

const STYLE: &str = concat!(include_str!("page.css"), include_str!("steps.css"));

/// The document around a page's body: its style sheet and its content security policy.
///
/// The policy names the style and the script by hash, so nothing in the body can add to them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Shell<'a> {
    /// Rules to add to the job page's own.
    pub style: &'a str,
    /// A module script, which in a file may compile WebAssembly. It must not hold `</script`.
    pub script: Option<&'a str>,
}

impl Shell<'_> {
    /// The whole document. `title` is text, and `body` is trusted HTML.
    pub fn around(&self, title: &str, body: &str) -> String {
        self.document(title, body.into(), Medium::File)
    }

    /// The same for a page of a site, whose forms may be sent to that site.
    pub fn served_around(&self, title: &str, body: &str) -> String {
        self.document(title, body.into(), Medium::Served)
    }

    /// The policy of such a page, for the server to send as a header too.
    pub fn served_policy(&self) -> String {
        self.policy(Medium::Served)
    }

    /// The whole document. It reuses the body's memory, since the body may be large.
    pub(crate) fn document(&self, title: &str, mut body: String, medium: Medium) -> String {
        // Without a referrer, a browser would not tell a site that a form is its own.
        let referrer = if medium == Medium::Served { "same-origin" } else { "no-referrer" };
        let head = html! {
            (DOCTYPE)
            (PreEscaped(r#"<html lang="en">"#))
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(self.policy(medium));
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="referrer" content=(referrer);
                // Without an icon, a browser asks the server for one, which the policy forbids.
                @if medium == Medium::Served { link rel="icon" href="data:,"; }
                title { (title) }
                style { (PreEscaped(self.whole_style())) }
            }
            (PreEscaped("<body>"))
        };
        let script = html! { @if let Some(script) = self.script { script type="module" { (PreEscaped(script)) } } };
        body.insert_str(0, &head.0);
        body + &script.0 + "</body></html>"
    }

    pub(crate) fn policy(&self, medium: Medium) -> String {
        let (forms, images, wasm) = match medium {
            Medium::File => ("'none'", "", " 'wasm-unsafe-eval'"),
            Medium::Served => ("'self'", "; img-src data:", ""),
        };
        let style = hash_source(&self.whole_style());
        let script = self.script.map(hash_source);
        let script = script.map(|hash| format!("; script-src {hash}{wasm}"));
        let script = script.unwrap_or_default();
        format!(
            "default-src 'none'; base-uri 'none'; form-action {forms}; style-src {style}{images}{script}"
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
