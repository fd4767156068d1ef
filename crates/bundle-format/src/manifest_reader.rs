//! Reading a manifest strictly, with errors that name the field and its line.

use std::str::FromStr;

use evidence_canonical_json::{Document, Kind, Text, Value};

use crate::{Events, FileEntry, Files, Manifest, ManifestError, Recorded, SignerInfo};

const DIGEST: &str = "64 lower-case hex digits";

/// A field of the manifest is missing, or is not what it must be.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("expected {path} to be {expected}, found {found}")]
#[non_exhaustive]
pub struct FieldError {
    /// The field, such as `signer.keyId`.
    pub path: String,
    /// Its line, from 1, unless it is missing.
    pub line: Option<u64>,
    /// What it must be.
    pub expected: &'static str,
    /// The start of what it is.
    pub found: String,
}

impl Manifest {
    /// Reads a manifest. Duplicate keys are refused, and unknown fields ignored.
    pub fn parse(bytes: &[u8]) -> Result<Self, ManifestError> {
        Ok(Self::read(Document::parse_bytes(bytes)?.root())?)
    }

    /// Like [`parse`](Self::parse), for a text that is parsed already.
    pub fn read(json: Value<'_>) -> Result<Self, FieldError> {
        let top = Field { parent: None, name: "the manifest", value: Some(json) }.object()?;
        let optional_text = |name| top.member(name).optional(Field::text);
        let events = top.member("events").object()?;
        Ok(Self {
            version: top.member("version").number()?,
            job_id: top.member("jobId").parsed("a job id")?,
            agent: optional_text("agent")?,
            session_key: optional_text("sessionKey")?,
            kind: optional_text("kind")?,
            status: top.member("status").text()?,
            started_at: optional_text("startedAt")?,
            ended_at: top.member("endedAt").text()?,
            created_at: top.member("createdAt").text()?,
            // Nothing vouches for it, so nothing depends on it.
            gateway_version: json.field("gatewayVersion").as_text(),
            events: Events {
                count: events.member("count").number()?,
                root: events.member("root").parsed(DIGEST)?,
                truncated: events.member("truncated").read("a boolean", Value::as_bool)?,
            },
            recorded: top.member("recorded").optional(Field::recorded)?,
            files: top.member("files").files()?,
            signer: top.member("signer").signer()?,
            signature: top.member("signature").signature()?,
        })
    }
}

#[derive(Clone, Copy)]
struct Field<'a> {
    parent: Option<&'a Field<'a>>,
    name: &'a str,
    value: Option<Value<'a>>,
}

impl<'a> Field<'a> {
    fn recorded(self) -> Result<Recorded, FieldError> {
        let recorded = self.object()?;
        Ok(Recorded {
            created_at: recorded.member("createdAt").text()?,
            root: recorded.member("root").parsed(DIGEST)?,
            count: recorded.member("count").number()?,
            signer: recorded.member("signer").signer()?,
            signature: recorded.member("signature").signature()?,
        })
    }

    fn signer(self) -> Result<SignerInfo, FieldError> {
        let signer = self.object()?;
        Ok(SignerInfo {
            alg: signer.member("alg").parsed("a string")?,
            key_id: signer.member("keyId").parsed(DIGEST)?,
            public_key: signer.member("publicKey").parsed("unpadded base64url of 32 bytes")?,
        })
    }

    fn signature(self) -> Result<evidence_signing::Signature, FieldError> {
        self.parsed("unpadded base64url of 64 bytes")
    }

    fn files(self) -> Result<Files, FieldError> {
        let files = self.object()?;
        let read = |(key, value): (Value<'a>, Value<'a>)| {
            let name = key.as_str().unwrap_or_default();
            let file = Field { parent: Some(&files), name: &name, value: Some(value) }.object()?;
            let sha256 = file.member("sha256").parsed(DIGEST)?;
            let size = file.member("size").number()?;
            // The signature is checked over what is read here, so that must be all there is.
            if value.members().count() > 2 {
                return Err(file.error("`sha256` and `size` alone"));
            } else if !key.is_str(&name) {
                return Err(file.error("named in well-formed Unicode"));
            }
            Ok((name.into_owned(), FileEntry { sha256, size }))
        };
        files.value.into_iter().flat_map(Value::members).map(read).collect()
    }

    fn member(&'a self, name: &'a str) -> Self {
        Self { parent: Some(self), name, value: self.value.and_then(|object| object.get(name)) }
    }

    fn optional<T>(self, read: fn(Self) -> Result<T, FieldError>) -> Result<Option<T>, FieldError> {
        self.value.filter(|value| !value.is_null()).map(|_| read(self)).transpose()
    }

    fn object(self) -> Result<Self, FieldError> {
        self.read("an object", |value| (value.kind() == Kind::Object).then_some(self))
    }

    fn number(self) -> Result<u64, FieldError> {
        self.read("a whole number", Value::as_u64)
    }

    fn text(self) -> Result<Text, FieldError> {
        self.read("a string", Value::as_text)
    }

    fn parsed<T: FromStr>(self, expected: &'static str) -> Result<T, FieldError> {
        self.read(expected, |value| value.as_str()?.parse().ok())
    }

    fn read<T>(
        self,
        expected: &'static str,
        convert: impl FnOnce(Value<'a>) -> Option<T>,
    ) -> Result<T, FieldError> {
        self.value.and_then(convert).ok_or_else(|| self.error(expected))
    }

    fn error(self, expected: &'static str) -> FieldError {
        let mut path: Vec<_> = std::iter::successors(Some(&self), |field| field.parent).collect();
        let whole = path.pop().and_then(|top| top.value).map_or("", Value::source);
        let names: Vec<_> = path.iter().rev().map(|field| field.name).collect();
        let found = self.value.map(Value::source);
        let before = found.map(|found| &whole[..found.as_ptr().addr() - whole.as_ptr().addr()]);
        FieldError {
            path: if names.is_empty() { self.name.to_owned() } else { names.join(".") },
            line: before.map(|before| before.matches('\n').count() as u64 + 1),
            expected,
            found: format!("{:.100}", found.unwrap_or("nothing")),
        }
    }
}
