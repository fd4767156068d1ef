//! JSON text exactly as JavaScript would print it, which is what the evidence format hashes.
//!
//! This is not RFC 8785: array-index keys come first, `__proto__` is left out and lone surrogates
//! are kept. Hashing through `serde_json::Value` would lose all three, so this crate goes from
//! text to text. A [`Document`] (or a reusable [`Parser`]) parses once into a flat list of spans,
//! and a [`Value`] is a cursor into that list. Nothing here recurses, so no input can overflow the
//! stack.
//!
//! ```
//! use evidence_canonical_json::Document;
//!
//! let document = Document::parse(r#"{ "b": 1.0, "a": "\u0041", "10": 1e21, "9": null }"#)?;
//! assert_eq!(document.root().canonical(), r#"{"9":null,"10":1e+21,"a":"A","b":1}"#);
//! assert_eq!(document.root().compact(), r#"{"9":null,"10":1e+21,"b":1,"a":"A"}"#);
//! # Ok::<(), evidence_canonical_json::ParseError>(())
//! ```

mod document;
mod error;
mod key_order;
mod parse;
mod scan;
mod string;
mod tape;
mod text;
mod value;
mod write;

pub use document::Document;
pub use error::{ParseError, ParseErrorKind};
pub use key_order::UNHASHED_KEY;
pub use parse::{DEFAULT_MAX_DEPTH, Parser};
pub use string::{trim, utf16_len};
pub use text::Text;
pub use value::{Kind, Value};
pub use write::{Canonical, CanonicalJson};
