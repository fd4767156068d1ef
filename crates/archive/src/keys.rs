//! Keys that `object_store` refuses or alters, such as `a//b` and `folder/`.
//!
//! One such key would fail a whole listing, so every key is encoded before the library sees it.

use object_store::path::Path as Key;
use url::form_urlencoded;

/// A listing's XML, with each key made into one plain word.
pub(crate) fn disguise(listing: &str) -> String {
    let mut pieces = listing.split("<Key>");
    let mut disguised = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (xml, rest) = piece.split_at(piece.find('<').unwrap_or(0));
        let key = quick_xml::escape::unescape(xml).unwrap_or(xml.into());
        disguised += "<Key>key=";
        disguised.extend(form_urlencoded::byte_serialize(key.as_bytes()));
        disguised += rest;
    }
    disguised
}

/// The key for which a word of a [disguised](disguise) listing stands.
pub(crate) fn reveal(word: &Key) -> String {
    form_urlencoded::parse(word.as_ref().as_bytes()).map(|(_, key)| key).collect()
}

/// The library's form of a key, if it has one that names the very same object.
pub(crate) fn exact(key: &str) -> Option<Key> {
    Key::parse(key).ok().filter(|parsed| parsed.as_ref() == key)
}
