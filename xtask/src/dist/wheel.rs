//! A Python wheel that holds only the binary, which `pip install` puts on the PATH.

use std::io::{Cursor, Write};

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use evidence_hash_chain::Digest;
use zip::write::SimpleFileOptions;

use super::{File, NAME, VERSION, platform};
use crate::workspace;

pub(super) fn of(binary: &File, licences: &[File]) -> Result<File> {
    let tag = format!("py3-none-{}", platform::tag(&binary.bytes)?);
    let stem = format!("{NAME}-{VERSION}");
    let info = format!("{stem}.dist-info");
    let wheel =
        format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n");

    let mut files = vec![binary.inside(&format!("{stem}.data/scripts"))];
    files.extend(licences.iter().map(|file| file.inside(&format!("{info}/licenses"))));
    files.push(File::new("METADATA", metadata(licences)?).inside(&info));
    files.push(File::new("WHEEL", wheel).inside(&info));
    files.push(record(format!("{info}/RECORD"), &files));

    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for file in &files {
        let options = SimpleFileOptions::DEFAULT.system(zip::System::Unix);
        zip.start_file(&file.name, options.unix_permissions(file.mode))?;
        zip.write_all(&file.bytes)?;
    }
    Ok(File::new(format!("{stem}-{tag}.whl"), zip.finish()?.into_inner()))
}

fn metadata(licences: &[File]) -> Result<String> {
    let readme = workspace::shell()?.read_file("README.md")?;
    let licence = env!("CARGO_PKG_LICENSE");
    let licence_files =
        String::from_iter(licences.iter().map(|file| format!("License-File: {}\n", file.name)));
    Ok(format!(
        "Metadata-Version: 2.4\n\
         Name: {NAME}\n\
         Version: {VERSION}\n\
         Summary: Record what an AI agent did, and prove offline that the record is unchanged\n\
         License-Expression: {licence}\n\
         {licence_files}\
         Description-Content-Type: text/markdown\n\
         \n\
         {readme}"
    ))
}

/// The list of every file with its hash and size. It lists itself with neither.
fn record(name: String, files: &[File]) -> File {
    let line = |file: &File| {
        let hash = URL_SAFE_NO_PAD.encode(Digest::of(&file.bytes).as_bytes());
        format!("{},sha256={hash},{}\n", file.name, file.bytes.len())
    };
    let text = String::from_iter(files.iter().map(line).chain([format!("{name},,\n")]));
    File::new(name, text)
}
