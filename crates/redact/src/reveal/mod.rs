//! What a call says about the text that it prints, writes or types, which has no name or shape of
//! its own.

mod key_file;
mod output;
mod programs;
mod prompts;
mod written;

pub(crate) use key_file::is_key_file;
pub(crate) use programs::{ECHOES, PRINTERS, names_store};
pub(crate) use prompts::{ends_in_prompt, password_fields};
pub(crate) use written::written;

/// How likely a text is to be a secret that stands by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reveals {
    /// The call mentions a secret. A random word that is all of the text is one.
    Perhaps,
    /// The call asks for a secret. Any word that is all of the text is one, and any random word.
    Surely,
}
