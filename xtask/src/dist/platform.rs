//! The platform tag of a wheel, by which pip refuses a system that could not run the binary.

use std::env::consts::{ARCH, OS};

use anyhow::{Context, Result, bail};
use object::read::elf::ElfFile64;
use xshell::cmd;

use crate::workspace;

pub(super) fn tag(binary: &[u8]) -> Result<String> {
    Ok(match (OS, ARCH) {
        ("linux", "x86_64" | "aarch64") => format!("manylinux_2_{}_{ARCH}", glibc_minor(binary)?),
        ("macos", "x86_64") => format!("macosx_{}_x86_64", oldest_macos()?),
        ("macos", "aarch64") => format!("macosx_{}_arm64", oldest_macos()?),
        ("windows", "x86_64") => "win_amd64".into(),
        ("windows", "aarch64") => "win_arm64".into(),
        _ => bail!("no wheel tag is known for {OS} on {ARCH}"),
    })
}

/// The N of the oldest glibc 2.N that has every version which the binary asks the loader for.
fn glibc_minor(binary: &[u8]) -> Result<u32> {
    let elf: ElfFile64 = ElfFile64::parse(binary)?;
    let (endian, sections) = (elf.endian(), elf.elf_section_table());
    let mut newest = None;
    if let Some((libraries, names)) = sections.gnu_verneed(endian, binary)? {
        let names = sections.strings(endian, binary, names)?;
        for library in libraries {
            for version in library?.1 {
                newest = newest.max(minor_of(str::from_utf8(version?.name(endian, names)?)?)?);
            }
        }
    }
    newest.context("the binary does not use glibc, and no wheel tag is known for it")
}

/// The N of a version such as `GLIBC_2.N`, or nothing for another library's version.
fn minor_of(version: &str) -> Result<Option<u32>> {
    let Some(number) = version.strip_prefix("GLIBC_") else { return Ok(None) };
    if number == "ABI_DT_RELR" {
        return Ok(Some(36));
    }
    let minor = number.strip_prefix("2.").and_then(|rest| rest.split('.').next()?.parse().ok());
    minor.map(Some).with_context(|| format!("the binary needs {version}, whose age is not known"))
}

/// The version that rustc builds for, such as `11_0`. From 11 on, pip knows only whole versions,
/// so a minor one is rounded up.
fn oldest_macos() -> Result<String> {
    let shell = workspace::shell()?;
    let setting = cmd!(shell, "rustc --print deployment-target").read()?;
    let (_, version) = setting.split_once('=').context("rustc named no macOS version")?;
    let (major, minor) = version.split_once('.').unwrap_or((version, "0"));
    Ok(match major.parse::<u32>()? {
        major @ 11.. => format!("{}_0", major + u32::from(minor != "0")),
        major => format!("{major}_{minor}"),
    })
}
