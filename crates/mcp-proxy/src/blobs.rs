//! Puts a digest and a size in place of each blob's base64.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use evidence_canonical_json::{Kind, Value};
use evidence_hash_chain::Digest;
use evidence_recorder::Payload;
use serde_json::json;

use crate::message::parser;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);
/// How far into a `data:` URL its comma is looked for.
const MAX_URL_HEADER: usize = 256;
/// No shorter value is or holds a blob. Passing those over saves memory on a long list of numbers.
const SHORTEST: usize = r#""data:;base64,""#.len();

/// Calls `with` on `value` as it is to be recorded.
pub(crate) fn payload<T>(value: Value<'_>, with: impl FnOnce(Payload<'_>) -> T) -> T {
    match described(value) {
        Some(json) => with(parser().parse(&json).map_or(Payload::Text(&json), Payload::Parsed)),
        None => with(value.into()),
    }
}

/// The JSON of `root` with its blobs described, if it has any. A blob's type stays beside it.
pub(crate) fn described(root: Value<'_>) -> Option<String> {
    let (source, mut copied, mut json) = (root.source(), 0, String::new());
    let mut last: Option<(&str, String)> = None;
    let mut unvisited = vec![(root, false)];
    while let Some((value, is_blob)) = unvisited.pop() {
        let first_child = unvisited.len();
        let members = value.members().map(|(key, member)| (member, holds_blob(value, key)));
        let children = value.items().map(|item| (item, false)).chain(members);
        unvisited
            .extend(children.filter(|(it, is_blob)| *is_blob || it.source().len() >= SHORTEST));
        unvisited[first_child..].reverse();

        let text = value.source();
        let description = match &last {
            // `structuredContent` repeats a blob, under any key.
            Some((blob, description)) if *blob == text && text.len() > description.len() => {
                Some(description.clone())
            }
            _ if is_blob => value.as_str().map(|base64| describe(&base64).to_string()),
            _ => describe_data_url(value),
        };
        if let Some(description) = description {
            let start = text.as_ptr().addr() - source.as_ptr().addr();
            json.extend([&source[copied..start], &description]);
            (copied, last) = (start + text.len(), Some((text, description)));
        }
    }
    last.map(|_| json + &source[copied..])
}

/// Images and audio have `data`, and the contents of a resource have `blob`.
fn holds_blob(object: Value<'_>, key: Value<'_>) -> bool {
    let has_type = |name: &&str| object.field("type").is_str(name);
    (key.is_str("data") && ["image", "audio", "base64"].iter().any(has_type))
        || (key.is_str("blob") && object.get("uri").or(object.get("mimeType")).is_some())
}

fn describe_data_url(value: Value<'_>) -> Option<String> {
    let is_url = value.kind() == Kind::String && value.source().starts_with("\"data:");
    let url = is_url.then(|| value.as_str())??;
    let (header, base64) = url.split_once(',').filter(|(head, _)| head.len() <= MAX_URL_HEADER)?;
    let media_type = header.strip_prefix("data:")?.strip_suffix(";base64")?;
    let mut description = describe_bytes(&decode(base64)?);
    description["mimeType"] = media_type.into();
    Some(description.to_string())
}

fn describe(base64: &str) -> serde_json::Value {
    match decode(base64) {
        Some(bytes) => describe_bytes(&bytes),
        None => json!({ "notBase64": describe_bytes(base64.as_bytes()) }),
    }
}

fn describe_bytes(bytes: &[u8]) -> serde_json::Value {
    json!({ "sha256": Digest::of(bytes), "size": bytes.len() })
}

fn decode(base64: &str) -> Option<Vec<u8>> {
    let unwrapped = || base64.split_ascii_whitespace().collect::<String>();
    BASE64.decode(base64).or_else(|_| BASE64.decode(unwrapped())).ok()
}
