//! From the names in a container to the names in the bundle. A name must mean the same file to
//! every tool that unpacks it, on every system.

use std::collections::{BTreeMap, BTreeSet};

use evidence_bundle_format::layout;

use super::{Entry, EntryKind, Member};
use crate::finding::Report;
use crate::fleet::layout::pack_of;
use crate::{Defect, Finding};

/// No common system has longer paths.
const MAX_NAME: usize = 4096;

type Files = BTreeMap<String, Member>;

/// The files, by their plain names. Entries that are unsafe or that collide are reported.
pub(super) fn files(entries: Vec<Entry>, report: &mut Report) -> Files {
    let mut files = Files::new();
    let mut taken = BTreeSet::new();
    for (index, entry) in entries.into_iter().enumerate() {
        let fault = |finding: Finding| finding.in_file(&String::from_utf8_lossy(&entry.name));
        let name = plain(&entry.name).map_err(|why| fault(Defect::UnsafeName.because(why)));
        let Some(name) = report.accept(name) else { continue };
        let is_folder =
            entry.kind == EntryKind::Folder || matches!(entry.name.last(), Some(b'/' | b'\\'));
        if entry.kind == EntryKind::Special {
            report.add(fault(Defect::SpecialFile.into()));
        } else if is_folder && entry.size > 0 {
            report.add(fault(Defect::FolderWithData.into()));
        } else if is_folder {
            taken.insert(folded(&name) + "/");
        } else if name.is_empty() {
            report.add(fault(Defect::UnsafeName.because("it is empty")));
        } else if taken.insert(folded(&name)) {
            files.insert(name, Member { index, size: entry.size });
        } else {
            report.add(fault(Defect::DuplicateName.into()));
        }
    }
    for name in files.keys() {
        let as_folder = folded(name) + "/";
        if taken.range(as_folder.clone()..).next().is_some_and(|next| next.starts_with(&as_folder))
        {
            report.add(Defect::DuplicateName.in_file(name).because("a file and a folder"));
        }
    }
    files
}

/// The name with `/` between its parts, and without empty parts or `.`.
pub(super) fn plain(name: &[u8]) -> Result<String, &'static str> {
    let name = decoded(name);
    let parts = name.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    let has_drive = matches!(name.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    if name.len() > MAX_NAME {
        Err("it is too long")
    } else if name.contains(|character: char| character.is_ascii_control()) {
        Err("it holds a control character")
    } else if name.starts_with(['/', '\\']) || has_drive {
        Err("it is absolute")
    } else if parts.clone().any(|part| part.trim_end_matches(['.', ' ']).is_empty()) {
        Err("it leaves the bundle through `..`")
    } else {
        Ok(parts.collect::<Vec<_>>().join("/"))
    }
}

/// Windows writes the name of a folder around a bundle in its local code page. Each byte that is
/// not UTF-8 is spelt out after a U+FFFD, as that character itself is, so different names stay so.
fn decoded(name: &[u8]) -> String {
    let mut text = String::new();
    for chunk in name.utf8_chunks() {
        text += &chunk.valid().replace('\u{fffd}', "\u{fffd}\u{fffd}");
        text.extend(chunk.invalid().iter().map(|byte| format!("\u{fffd}{byte:02x}")));
    }
    text
}

/// What is left of a name on macOS and Windows, which ignore letter case. Windows also ignores
/// dots and spaces at the end of a part, and the name of a file's main stream.
fn folded(name: &str) -> String {
    let name = name.to_lowercase().to_uppercase();
    let parts = name.split('/').map(|part| part.trim_end_matches("::$DATA"));
    parts.map(|part| part.trim_end_matches(['.', ' '])).collect::<Vec<_>>().join("/")
}

/// Finds the bundle in whatever folders were packed around it. Gives its files, and the others.
pub(super) fn rooted(files: Files) -> Result<(Files, Vec<String>), Finding> {
    let folders_with = |file| {
        let folders = files.keys().filter_map(move |name| name.strip_suffix(file));
        folders.filter(|folder| folder.is_empty() || folder.ends_with('/'))
    };
    let root = folders_with(layout::MANIFEST).min_by_key(|folder| folder.len());
    let Some(root) = root.map(str::to_owned) else {
        if files.keys().any(|name| pack_of(name).is_some()) {
            return Err(Defect::SeveralBundles
                .because("it is a pack: give it whole to `verify` or `report`, or unzip it"));
        }
        let zip = files.keys().find(|name| name.ends_with(".zip"));
        let hint = |zip| Defect::NoManifest.because(format_args!("perhaps the bundle is {zip}"));
        return Err(zip.map_or(Defect::NoManifest.into(), hint));
    };
    if folders_with(layout::MANIFEST).any(|folder| !folder.starts_with(&root)) {
        return Err(Defect::SeveralBundles.into());
    }
    let (mut inside, mut outside) = (Files::new(), Vec::new());
    for (name, member) in files {
        match name.strip_prefix(&root) {
            Some(name) => _ = inside.insert(name.to_owned(), member),
            None => outside.push(name),
        }
    }
    Ok((inside, outside))
}
