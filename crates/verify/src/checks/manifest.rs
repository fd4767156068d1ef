//! Reading the manifest, and telling which of its fields nothing vouches for.

use evidence_bundle_format::{FieldError, Manifest, layout};
use evidence_canonical_json::{UNHASHED_KEY, Value};

use super::{files, lines};
use crate::container::Bundle;
use crate::{Defect, Finding, Limits};

const SIGNER_FIELDS: &str = "alg keyId publicKey";

/// Each object of the manifest, and those of its fields that some check covers.
const CHECKED_FIELDS: [(&str, &str); 5] = [
    (
        "",
        "version jobId agent sessionKey kind status startedAt endedAt createdAt events recorded \
         files signer signature",
    ),
    ("events.", "count root truncated"),
    ("signer.", SIGNER_FIELDS),
    ("recorded.", "createdAt root count signer signature"),
    ("recorded.signer.", SIGNER_FIELDS),
];

/// More names than this would not fit in the note.
const MAX_NAMED: usize = 100;

/// Takes the manifest out of the bundle. Also gives the names of the fields that no check covers.
pub(super) fn read(
    bundle: &mut Bundle<'_>,
    limits: &Limits,
) -> Result<(Manifest, Vec<String>), Finding> {
    let member = bundle.files.remove(layout::MANIFEST).ok_or(Defect::NoManifest)?;
    let bytes = files::read_small(bundle, layout::MANIFEST, member, limits.manifest_bytes)?;
    parse(&bytes, limits).map_err(|finding| finding.in_file(layout::MANIFEST))
}

fn parse(bytes: &[u8], limits: &Limits) -> Result<(Manifest, Vec<String>), Finding> {
    let mut parser = limits.parser();
    let json = lines::parse(&mut parser, bytes, Defect::MalformedManifest)?;
    if let Some(version) = json.field("version").as_u64().filter(|&n| n != Manifest::VERSION) {
        return Err(Finding::from(Defect::UnknownVersion).comparing(Manifest::VERSION, version));
    }
    let manifest = Manifest::read(json).map_err(malformed)?;
    if manifest.files.contains_key(UNHASHED_KEY) {
        // Canonical JSON leaves this key out, so anyone could add such a file.
        return Err(Defect::UnsignableName.because(UNHASHED_KEY));
    }
    Ok((manifest, unchecked_fields(json).take(MAX_NAMED).collect()))
}

fn malformed(FieldError { path, line, expected, found, .. }: FieldError) -> Finding {
    Finding { line, ..Defect::MalformedManifest.because(path).comparing(expected, found) }
}

fn unchecked_fields(json: Value<'_>) -> impl Iterator<Item = String> {
    CHECKED_FIELDS.into_iter().flat_map(move |(path, checked)| {
        let object = path.split_terminator('.').fold(json, Value::field);
        let names = object.members().filter_map(|(key, _)| key.as_str());
        let unchecked = names.filter(move |name| !checked.split(' ').any(|known| known == name));
        unchecked.map(move |name| format!("{path}{name}"))
    })
}
