//! SHA-256 digests, and [`EventHasher`], the hash rule of a job's log. There is no I/O here.
//!
//! ```
//! use evidence_canonical_json::Document;
//! use evidence_hash_chain::{Digest, EventFields, EventHasher};
//!
//! let data = Document::parse(r#"{"b": 2, "a": 1}"#)?;
//! let fields = EventFields { seq: 1, ts: &"noon", kind: &"note", job_id: &"j", data: &data.root() };
//! let text = r#"{"data":{"a":1,"b":2},"jobId":"j","seq":1,"ts":"noon","type":"note"}"#;
//! assert_eq!(
//!     EventHasher::default().hash(&Digest::GENESIS, &fields),
//!     Digest::of(format!("{}\n{text}", "0".repeat(64))),
//! );
//! # Ok::<(), evidence_canonical_json::ParseError>(())
//! ```

mod digest;
mod event;

pub use digest::{Digest, Hasher, InvalidDigest};
pub use event::{EventFields, EventHasher};

#[doc(hidden)]
pub use serde;

/// Implements `Serialize` and `Deserialize` through a type's `Display` and `FromStr`, so that each
/// newtype of the format has one text form.
#[macro_export]
macro_rules! serde_as_text {
    ($type:ty) => {
        impl $crate::serde::Serialize for $type {
            fn serialize<S: $crate::serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.serialize_str(&self.to_string())
            }
        }

        impl<'de> $crate::serde::Deserialize<'de> for $type {
            fn deserialize<D: $crate::serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err($crate::serde::de::Error::custom)
            }
        }
    };
}
