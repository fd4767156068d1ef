//! What every page of the site has in common.

mod around;
mod errors;

use std::sync::LazyLock;

use axum::http::header;
use axum::response::{IntoResponse, Response};
use evidence_page::Shell;
use maud::{Markup, html};

pub(crate) use self::around::Around;
pub(crate) use self::errors::for_errors;

const SHELL: Shell<'_> =
    Shell { style: include_str!("site.css"), script: Some(include_str!("site.js")) };

static POLICY: LazyLock<String> =
    LazyLock::new(|| format!("{}; frame-ancestors 'none'", SHELL.served_policy()));

/// Marks a request to the stand-alone server. In a gateway, `/` and signing out are the host's.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "server"), expect(dead_code, reason = "only that server makes one"))]
pub(crate) struct Standalone;

/// `title` is text, and `body` is trusted HTML.
pub(crate) fn page(title: &str, body: &str) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "text/html; charset=utf-8"),
        (header::CONTENT_SECURITY_POLICY, &POLICY),
    ];
    (headers, SHELL.served_around(title, body)).into_response()
}

/// The top of each page of the stand-alone server.
pub(crate) fn bar() -> Markup {
    html! {
        nav.bar aria-label="Site" {
            a.home href="/" { b { "Evidence" } " All jobs" }
            form method="post" action="/sign-out" { button.quiet { "Sign out" } }
        }
    }
}

/// The address of the list of jobs with these filters.
pub(crate) fn list_href<'a>(filters: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    // Pairs of strings always serialize.
    let query = serde_urlencoded::to_string(Vec::from_iter(filters)).unwrap_or_default();
    format!("/?{query}").trim_end_matches('?').to_owned()
}
