//! Files that people write, and save in whatever way their editor does.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;

use crate::error::{AtPath, StoreError};

/// Drops a byte-order mark, and turns UTF-16 that has one into UTF-8. Other bytes pass unchanged.
pub fn decoded<R: Read>(reader: R) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

/// Reads a JSON or JSON5 file. An error names the file and the key. An empty file is `{}`.
pub fn read_json5<T: DeserializeOwned>(path: &Path) -> Result<T, StoreError> {
    parse_json5(&read_text(path)?, path)
}

pub(crate) fn read_text(path: &Path) -> Result<String, StoreError> {
    File::open(path).and_then(|file| io::read_to_string(decoded(file))).at(path)
}

pub(crate) fn parse_json5<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T, StoreError> {
    let text = if text.trim().is_empty() { "{}" } else { text };
    json5::from_str(text).map_err(|error| {
        let located =
            serde_path_to_error::deserialize::<_, T>(&mut json5::Deserializer::from_str(text));
        let problem = located.err().map_or_else(|| error.to_string(), |error| error.to_string());
        StoreError::Invalid { path: path.to_owned(), problem }
    })
}
