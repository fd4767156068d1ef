//! The licences and notices that must travel with the code of others in the binary and the page.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use super::{File, files_under};
use crate::web_verifier;
use crate::workspace::{self, Metadata, Package};

const PREFACE: &str = "\
The kurahi binary and the offline page contain the Rust crates that are listed here. The list is
followed by every licence and notice that those crates ship. Where a crate offers a choice of
licences, all are shown.

The binary also contains SQLite, which is in the public domain. Both contain Rust's standard
library, whose notices are in RUST-NOTICES.html.

";
const RULE: &str =
    "================================================================================";

pub(super) fn gather() -> Result<Vec<File>> {
    let shell = workspace::shell()?;
    let toolchain = PathBuf::from(cmd!(shell, "rustc --print sysroot").read()?);
    let of_rust = toolchain.join("share/doc/rust/COPYRIGHT-library.html");
    Ok(vec![
        File::new("THIRD-PARTY-NOTICES.txt", of_crates()?),
        File::read("RUST-NOTICES.html", &of_rust).context("use a toolchain from rustup")?,
    ])
}

/// The list of crates, and then each distinct text once, under the names of all who ship it.
fn of_crates() -> Result<String> {
    let mut linked = workspace::linked(&["-p", "evidence-cli"])?;
    linked.extend(workspace::linked(&[
        "-p",
        web_verifier::PACKAGE,
        "--target",
        web_verifier::TARGET,
    ])?);
    let packages = Metadata::read(&["--all-features"])?.packages;
    let is_linked = |it: &&Package| linked.contains(&(it.name.clone(), it.version.clone()));

    let (mut notices, mut texts) = (PREFACE.to_owned(), BTreeMap::<_, Vec<_>>::new());
    for package in packages.iter().filter(is_linked).filter(|it| it.source.is_some()) {
        let name = format!("{} {}", package.name, package.version);
        let licence =
            package.license.as_ref().with_context(|| format!("{name} names no licence"))?;
        writeln!(notices, "{name}: {licence}")?;

        let folder = package.manifest_path.parent().context("a crate has no folder")?;
        let files = files_under(folder, folder, is_notice)?;
        if files.is_empty() {
            // The other licences ask for the authors' own notice, which would have to be fetched.
            let offers_apache = licence.split(" OR ").any(|choice| choice == "Apache-2.0");
            ensure!(offers_apache, "{name} ships no text of its licence, {licence}");
            writeln!(notices, "  It ships no text, and is used under Apache-2.0.")?;
        }
        for file in files {
            let text = String::from_utf8_lossy(&file.bytes).replace('\r', "");
            texts.entry(text).or_default().push(format!("{name}, {}", file.name));
        }
    }
    for (text, owners) in texts {
        write!(notices, "\n{RULE}\n{}\n{RULE}\n\n{text}", owners.join("\n"))?;
    }
    Ok(notices)
}

fn is_notice(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
    let starts = ["LICENSE", "LICENCE", "UNLICENSE", "COPYING", "COPYRIGHT", "NOTICE"];
    starts.iter().any(|start| name.starts_with(start)) && !name.ends_with(".RS")
}
