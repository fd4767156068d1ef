/// Why a text was refused, and where.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{kind} at byte {}", offset + 1)]
pub struct ParseError {
    /// What is wrong.
    pub kind: ParseErrorKind,
    /// How many bytes precede the fault.
    pub offset: usize,
}

/// The ways in which a text is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseErrorKind {
    /// The bytes are not UTF-8.
    #[error("invalid UTF-8")]
    NotUtf8,
    /// The text stops in the middle of a value.
    #[error("the JSON is cut short")]
    CutShort,
    /// Something else stands where the grammar needs this.
    #[error("expected {0}")]
    Expected(&'static str),
    /// A string holds a raw control character.
    #[error("an unescaped control character in a string")]
    ControlCharacter,
    /// A backslash starts no JSON escape.
    #[error("an invalid escape")]
    InvalidEscape,
    /// A number is beyond a double's range.
    #[error("a number beyond a double's range")]
    NumberOutOfRange,
    /// An object has one key twice, so readers would disagree on its value.
    #[error("a duplicate key")]
    DuplicateKey,
    /// Arrays and objects nest beyond this limit.
    #[error("nesting deeper than {0} levels")]
    TooDeep(usize),
    /// There are more values and keys than this limit.
    #[error("more than {0} values")]
    TooManyValues(usize),
    /// The text is 4 GiB or more.
    #[error("a text of 4 GiB or more")]
    TooLarge,
}
