//! An entry's extra fields. Some of those that tools know rename an entry or make it a link, and
//! any can carry a payload, so only the harmless ones that common tools write are accepted.

use super::record::Fields;
use super::spellings::Spellings;
use crate::{Defect, Finding};

const ZIP64: u16 = 0x0001;
const UNICODE_PATH: u16 = 0x7075;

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
pub(super) fn check<'a>(
    extra: &'a [u8],
    name: &[u8],
    spellings: &mut Spellings,
) -> Result<&'a [u8], Finding> {
    let mut fields = Fields(extra);
    let mut unseen = ACCEPTED.map(Some);
    let [mut zip64, mut unicode_path]: [&[u8]; 2] = Default::default();
    while !fields.0.is_empty() {
        let (id, length) = (fields.u16()?, fields.u16()?.into());
        let contents = fields.bytes(length)?;
        let fits = |&mut (known, most): &mut (u16, usize)| known == id && length <= most;
        if !unseen.iter_mut().any(|accepted| accepted.take_if(fits).is_some()) {
            let field = format_args!("an unknown, repeated or oversized extra field, {id:#06x}");
            return Err(Defect::ZipUnsupported.because(field));
        }
        match id {
            ZIP64 => zip64 = contents,
            UNICODE_PATH => unicode_path = contents,
            _ => {}
        }
    }
    spellings.check(name, unicode_path)?;
    Ok(zip64)
}
