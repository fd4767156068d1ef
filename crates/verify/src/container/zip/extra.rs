//! An entry's extra fields. Some of those that tools know rename an entry or make it a link, and
//! any can carry a payload, so only the harmless ones that common tools write are accepted.

use super::record::Fields;
use crate::{Defect, Finding};

const ZIP64: u16 = 0x0001;
const UNICODE_PATH: u16 = 0x7075;
/// The version and the CRC that precede the name in a Unicode path.
const UNICODE_PATH_PREFIX: usize = 5;

/// The id of each accepted field, and the most bytes that it has reason to hold.
const ACCEPTED: [(u16, usize); 10] = [
    (ZIP64, 28),
    (UNICODE_PATH, usize::MAX),
    (0x000a, 32),   // NTFS times
    (0x000d, 12),   // PKWARE's Unix times and owner; more would be a link's target
    (0x4453, 1024), // Windows security descriptor
    (0x5455, 13),   // Unix times
    (0x5855, 12),   // Unix times and owner, as macOS writes them
    (0x7855, 4),    // Unix owner, 16 bits
    (0x7875, 19),   // Unix owner, any width
    (0xcafe, 0),    // Java's mark on the first entry
];

/// Checks the extra fields of the entry called `name`, and gives the contents of the zip64 one.
pub(super) fn check<'a>(extra: &'a [u8], name: &[u8]) -> Result<&'a [u8], Finding> {
    let mut fields = Fields(extra);
    let mut unseen = ACCEPTED.map(Some);
    let mut zip64: &[u8] = &[];
    while !fields.0.is_empty() {
        let (id, length) = (fields.u16()?, fields.u16()?.into());
        let contents = fields.bytes(length)?;
        let fits = |&mut (known, most): &mut (u16, usize)| known == id && length <= most;
        if !unseen.iter_mut().any(|accepted| accepted.take_if(fits).is_some()) {
            let field = format_args!("an unknown, repeated or oversized extra field, {id:#06x}");
            return Err(Defect::ZipUnsupported.because(field));
        }
        let other_name = contents.get(UNICODE_PATH_PREFIX..).unwrap_or_default();
        if id == ZIP64 {
            zip64 = contents;
        } else if id == UNICODE_PATH && !other_name.is_empty() && !is_same_path(name, other_name) {
            let [expected, found] = [name, other_name].map(String::from_utf8_lossy);
            let finding = Defect::ZipHeadersDisagree.because("the Unicode name");
            return Err(finding.comparing(expected, found));
        }
    }
    Ok(zip64)
}

/// The two may differ only in folder names that the header gives in a local code page.
fn is_same_path(name: &[u8], unicode: &[u8]) -> bool {
    let [name, unicode] = [name, unicode].map(|path| path.split(|&byte| byte == b'/'));
    let is_recoded = |(local, unicode): (&[u8], &[u8])| {
        str::from_utf8(local).is_err() && !unicode.is_ascii() && !unicode.contains(&b'\\')
    };
    name.clone().count() == unicode.clone().count()
        && name.zip(unicode).all(|parts| parts.0 == parts.1 || is_recoded(parts))
}
