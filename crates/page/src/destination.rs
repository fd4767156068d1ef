use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use evidence_bundle_format::layout;

const DOCTYPE: &[u8] = b"<!doctype html";

/// Refuses a path at which a page would harm evidence: one inside a bundle, or that of a file which
/// is not a web page.
pub fn check_destination(path: &Path) -> io::Result<()> {
    if [layout::EVENTS, layout::MANIFEST].iter().all(|name| path.with_file_name(name).exists()) {
        return Err(io::Error::other("it is inside a bundle, which would then fail to verify"));
    }
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path)?.take(DOCTYPE.len() as u64).read_to_end(&mut start)?;
    }
    let is_page = start.is_empty() || start.eq_ignore_ascii_case(DOCTYPE);
    is_page.then_some(()).ok_or_else(|| io::Error::other("it exists and is not a web page"))
}
