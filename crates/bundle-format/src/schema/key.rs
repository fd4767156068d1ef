/// The name of a field in the log, with the names of the members that describe it.
#[derive(Debug)]
pub(super) struct Key {
    pub(super) name: &'static str,
    pub(super) clipped: &'static str,
    pub(super) digest: &'static str,
    pub(super) chars: &'static str,
}

/// The member that says that the event's digests may be of masked values.
pub(super) const DIGEST_MASKED: &str = "digestMasked";

macro_rules! key {
    ($name:literal) => {
        &key::Key {
            name: $name,
            clipped: concat!($name, "Clipped"),
            digest: concat!($name, "Digest"),
            chars: concat!($name, "Chars"),
        }
    };
}

pub(super) use key;
