//! Reading a manifest strictly, with errors that name the field and its line.

use evidence_canonical_json::{Document, Kind, Value};

use crate::{
    Events, FieldError, FileEntry, Files, FromJson, JobEndSignature, Manifest, ManifestError,
    SignerInfo,
};

impl Manifest {
    /// Reads a manifest. Duplicate keys are refused, and unknown fields ignored.
    pub fn parse(bytes: &[u8]) -> Result<Self, ManifestError> {
        Ok(Self::read(Document::parse_bytes(bytes)?.root())?)
    }

    /// Like [`parse`](Self::parse), for a text that is parsed already.
    pub fn read(json: Value<'_>) -> Result<Self, FieldError> {
        let top = Field { parent: None, name: "the manifest", value: Some(json) }.object()?;
        let optional_text = |name| top.member(name).optional(Field::read);
        let events = top.member("events").object()?;
        Ok(Self {
            version: top.member("version").read()?,
            job_id: top.member("jobId").read()?,
            agent: optional_text("agent")?,
            session_key: optional_text("sessionKey")?,
            kind: optional_text("kind")?,
            status: top.member("status").read()?,
            started_at: optional_text("startedAt")?,
            ended_at: top.member("endedAt").read()?,
            created_at: top.member("createdAt").read()?,
            // Nothing vouches for it, so nothing depends on it.
            gateway_version: json.field("gatewayVersion").as_text(),
            events: Events {
                count: events.member("count").read()?,
                root: events.member("root").read()?,
                truncated: events.member("truncated").read()?,
            },
            recorded: top.member("recorded").optional(Field::recorded)?,
            files: top.member("files").files()?,
            signer: top.member("signer").signer()?,
            signature: top.member("signature").read()?,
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
    fn recorded(self) -> Result<JobEndSignature, FieldError> {
        let recorded = self.object()?;
        Ok(JobEndSignature {
            created_at: recorded.member("createdAt").read()?,
            root: recorded.member("root").read()?,
            count: recorded.member("count").read()?,
            signer: recorded.member("signer").signer()?,
            signature: recorded.member("signature").read()?,
        })
    }

    fn signer(self) -> Result<SignerInfo, FieldError> {
        let signer = self.object()?;
        Ok(SignerInfo {
            alg: signer.member("alg").read()?,
            key_id: signer.member("keyId").read()?,
            public_key: signer.member("publicKey").read()?,
        })
    }

    fn files(self) -> Result<Files, FieldError> {
        let files = self.object()?;
        let read = |(key, value): (Value<'a>, Value<'a>)| {
            let name = key.as_str().unwrap_or_default();
            let file = Field { parent: Some(&files), name: &name, value: Some(value) }.object()?;
            let sha256 = file.member("sha256").read()?;
            let size = file.member("size").read()?;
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
        let is_object = self.value.is_some_and(|value| value.kind() == Kind::Object);
        if is_object { Ok(self) } else { Err(self.error("an object")) }
    }

    fn read<T: FromJson<'a>>(self) -> Result<T, FieldError> {
        self.value.and_then(T::from_json).ok_or_else(|| self.error(T::EXPECTED))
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
