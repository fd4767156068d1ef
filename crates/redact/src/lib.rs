//! Finds and masks secrets in text and JSON, then clips the result.
//!
//! A [`Redactor`] turns text into [`Redacted`], and JSON into [`RedactedJson`]. Nothing else can
//! make either, so code that accepts only those types cannot be handed a raw string. A [`JobMemory`]
//! then masks what only the job's earlier events give away.
//!
//! ```
//! let redactor = evidence_redact::Redactor::default();
//! let text = redactor.text("DB_PASSWORD=hunter22\nmax_tokens=4096", 1024);
//! assert_eq!(text.as_str(), "DB_PASSWORD=[redacted]\nmax_tokens=4096");
//! assert!(text.guessable() && !text.clipped());
//! ```

mod asked;
mod clues;
mod code;
mod custom;
mod english;
mod json;
mod judge;
mod lines;
mod long_words;
mod mask;
mod memory;
mod place;
mod recall;
mod redactor;
mod reveal;
mod role;
mod rules;
mod search;
mod secret;
mod shell;
mod squeeze;
mod view;
mod word_list;
mod words;

pub use clues::Clues;
pub use custom::{LiteralError, PatternError};
pub use json::RedactedJson;
pub use mask::Redacted;
pub use memory::JobMemory;
pub use redactor::Redactor;
