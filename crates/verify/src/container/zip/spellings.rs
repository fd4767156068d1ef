//! Info-ZIP's Unicode path: a second name for an entry, which the tools that know it prefer.

use std::collections::HashMap;

use flate2::Crc;

use crate::container::names;
use crate::{Defect, Finding};

/// How each folder name that is in a local code page has been spelt in Unicode so far.
///
/// The two names may differ only in such parts, and in the same way for every entry. Otherwise one
/// tool would unpack a file where another does not.
#[derive(Default)]
pub(super) struct Spellings(HashMap<Vec<u8>, Vec<u8>>);

impl Spellings {
    /// Checks an entry's name against its Unicode path field, which is empty if it has none.
    pub(super) fn check(&mut self, name: &[u8], field: &[u8]) -> Result<(), Finding> {
        let (stamp, unicode) = match field.split_first_chunk() {
            Some((stamp, unicode)) if !unicode.is_empty() => (Some(stamp), unicode),
            _ => (None, name),
        };
        // Some tools ignore a field with another version or CRC, and some do not.
        let is_sound =
            unicode == name || (stamp == Some(&stamp_for(name)) && names::plain(unicode).is_ok());
        let [parts, spelt] = [name, unicode].map(|path| path.split(|&byte| byte == b'/'));
        if is_sound
            && parts.clone().count() == spelt.clone().count()
            && parts.zip(spelt).all(|(part, spelt)| self.admits(part, spelt))
        {
            return Ok(());
        }
        let [expected, found] = [name, unicode].map(String::from_utf8_lossy);
        Err(Defect::ZipHeadersDisagree.because("the Unicode name").comparing(expected, found))
    }

    fn admits(&mut self, part: &[u8], spelt: &[u8]) -> bool {
        if str::from_utf8(part).is_ok() {
            return part == spelt;
        }
        let is_one_part = part == spelt || !(spelt.is_ascii() || spelt.contains(&b'\\'));
        is_one_part && self.0.entry(part.to_vec()).or_insert_with(|| spelt.to_vec()) == spelt
    }
}

/// What precedes the name in the field: version 1, and the CRC of the name that it replaces.
fn stamp_for(name: &[u8]) -> [u8; 5] {
    let mut crc = Crc::new();
    crc.update(name);
    let [a, b, c, d] = crc.sum().to_le_bytes();
    [1, a, b, c, d]
}
