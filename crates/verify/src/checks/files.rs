//! Check 3: the bundle holds each listed file, with its size and hash, and no other.

use std::collections::BTreeMap;

use evidence_bundle_format::{self as format, FileEntry};

use super::lines::{self, LineCheck};
use crate::container::{Bundle, Member};
use crate::finding::Report;
use crate::stream::{self, Consumer};
use crate::{Check, Defect, Finding, Limits, Resave, resave};

/// Finding out why a size is wrong takes several passes, so it stops after this many bytes.
const MAX_EXPLAINED: u64 = 256 << 20;

/// The only way to a listed file's bytes, so that none is used without being digested.
pub(super) struct Files<'a> {
    bundle: Bundle<'a>,
    pub(super) listed: &'a format::Files,
    pub(super) limits: &'a Limits,
    /// The listed files that the bundle holds and that have not been read.
    unread: BTreeMap<&'a str, Member>,
}

impl<'a> Files<'a> {
    /// Compares the names and sizes in the container with those in the manifest.
    pub(super) fn compare(
        mut bundle: Bundle<'a>,
        listed: &'a format::Files,
        limits: &'a Limits,
        report: &mut Report,
    ) -> Self {
        let (mut unread, mut explained) = (BTreeMap::new(), 0);
        for (name, entry) in listed {
            let Some(member) = bundle.files.remove(name) else {
                report.add(Defect::MissingFile.in_file(name));
                continue;
            };
            if member.size != entry.size && !report.is_full() {
                explained += member.size;
                let resave =
                    (explained <= MAX_EXPLAINED).then(|| resave(&mut bundle, member, entry));
                let resaved = resave.flatten().map(|way| Defect::FileResaved.because(way));
                let finding = resaved.unwrap_or(Defect::FileSize.into()).in_file(name);
                let [expected, found] = [entry.size, member.size].map(|n| format!("{n} bytes"));
                report.add(finding.comparing(expected, found));
            }
            unread.insert(name.as_str(), member);
        }
        for name in bundle.files.keys().chain(&bundle.outside) {
            report.add(why_unlisted(name).in_file(name));
        }
        Self { bundle, listed, limits, unread }
    }

    /// Hands `check` each line of a listed file, and says whether it saw them all.
    pub(super) fn read_lines(
        &mut self,
        name: &str,
        report: &mut Report,
        check: &mut LineCheck<'_>,
    ) -> bool {
        let Some(member) = self.unread.remove(name) else { return false };
        let read = |consume: &mut Consumer<'_>| {
            stream::digest(&mut *self.bundle.open(member)?, Some(member.size), consume)
        };
        let found = lines::read(name, read, self.limits, report, check);
        self.matches(name, member, found, report);
        found.is_some()
    }

    /// The bytes of a listed file of at most `limit`, if they are the signed ones.
    pub(super) fn read_whole(
        &mut self,
        name: &str,
        limit: u64,
        report: &mut Report,
    ) -> Option<Vec<u8>> {
        let member = self.unread.remove(name)?;
        let bytes = report.accept(read_small(&mut self.bundle, name, member, limit))?;
        self.matches(name, member, Some(FileEntry::of(&bytes)), report).then_some(bytes)
    }

    /// Digests the files that no other check has read, and gives those that `keep` chooses.
    pub(super) fn read_rest(
        mut self,
        keep: fn(&str) -> bool,
        report: &mut Report,
    ) -> BTreeMap<String, Vec<u8>> {
        let (mut kept, mut room) = (BTreeMap::new(), self.limits.manifest_bytes);
        let mut rest: Vec<_> = self.unread.iter().map(|(&name, &member)| (name, member)).collect();
        // In the container's order, a zip is read from front to back.
        rest.sort_unstable_by_key(|(_, member)| member.index);
        for (name, member) in rest {
            if report.is_full() {
                return kept;
            } else if member.size != self.listed[name].size {
                // It has been reported, and may be a bomb.
            } else if !keep(name) {
                let found = self.bundle.open(member).and_then(|mut file| {
                    stream::digest(&mut *file, Some(member.size), &mut stream::skip_all)
                });
                let found = found.map_err(|error| Finding::from(error).in_file(name));
                self.matches(name, member, report.accept(found).flatten(), report);
            } else if let Some(bytes) = self.read_whole(name, room, report) {
                room -= member.size;
                kept.insert(name.to_owned(), bytes);
            }
        }
        if !report.is_full() {
            report.finish(Check::Files);
        }
        kept
    }

    fn matches(
        &self,
        name: &str,
        member: Member,
        found: Option<FileEntry>,
        report: &mut Report,
    ) -> bool {
        let (expected, Some(found)) = (self.listed[name], found) else { return false };
        if member.size == expected.size {
            report.compare(expected.sha256, found.sha256, || Defect::FileHash.in_file(name));
        }
        expected == found
    }
}

/// Reads a file that is to be held in memory.
pub(super) fn read_small(
    bundle: &mut Bundle<'_>,
    name: &str,
    member: Member,
    limit: u64,
) -> Result<Vec<u8>, Finding> {
    let size = usize::try_from(member.size).ok().filter(|_| member.size <= limit);
    let too_large = || Finding::over_limit("manifest bytes", limit, member.size).in_file(name);
    let mut bytes = Vec::with_capacity(size.ok_or_else(too_large)?);
    let read = bundle.open(member).and_then(|mut file| file.read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|error| Finding::from(error).in_file(name))
}

/// How the file differs from the signed one, if it was only saved again.
fn resave(bundle: &mut Bundle<'_>, member: Member, signed: &FileEntry) -> Option<Resave> {
    // Converted line ends at most double a file; a mark and a final newline add a few bytes.
    if member.size.abs_diff(signed.size) > member.size.min(signed.size) + 8 {
        return None;
    }
    let originals = bundle.open(member).and_then(resave::originals).ok()?;
    originals.into_iter().find(|(digest, _)| *digest == signed.sha256).map(|(_, way)| way)
}

fn why_unlisted(name: &str) -> Defect {
    let file = name.rsplit('/').next().unwrap_or(name);
    let is_windows_own = |own| file.eq_ignore_ascii_case(own);
    if file == ".DS_Store" || file.starts_with("._") || name.contains("__MACOSX/") {
        Defect::MacosFile
    } else if ["Thumbs.db", "desktop.ini"].into_iter().any(is_windows_own)
        || file.ends_with("Zone.Identifier")
    {
        Defect::WindowsFile
    } else if name == "META-INF/MANIFEST.MF" {
        Defect::JarFile
    } else {
        Defect::UnlistedFile
    }
}
