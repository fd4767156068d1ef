//! Whoever links the verifier has to trust all that it links, so every such crate is named here.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::workspace;

/// No recorder code, regex, argument parser, async runtime, network or random numbers.
const ALLOWED: &[&str] = &[
    "evidence-verify evidence-bundle-format evidence-canonical-json evidence-hash-chain \
     evidence-signing evidence-tlog",
    // Hashing and signatures
    "sha2 digest block-buffer crypto-common hybrid-array typenum cpufeatures cfg-if \
     ed25519-dalek ed25519 curve25519-dalek signature subtle zeroize",
    // JSON, times and other text
    "serde serde_core serde_json itoa zmij ryu-js memchr base64 const-hex thiserror \
     time time-core deranged num-conv powerfmt wide bytemuck",
    // Inflating
    "flate2 zlib-rs",
];

/// Check that the verifier depends only on the crates allowed to it
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let shell = workspace::shell()?;
        let edges = "--edges=normal,no-proc-macro";
        let tree =
            cmd!(shell, "cargo tree -p evidence-verify --all-features {edges} --prefix=none")
                .read()?;
        let linked: BTreeSet<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
        // On ARM, `cpufeatures` asks the C library.
        let allowed = ALLOWED.iter().flat_map(|group| group.split(' ')).chain(["libc"]).collect();
        let others: Vec<_> = linked.difference(&allowed).collect();
        ensure!(others.is_empty(), "evidence-verify must not depend on {others:?}");
        println!("evidence-verify links {} crates, all allowed", linked.len());
        Ok(())
    }
}
