//! Whoever links the verifier has to trust all that it links, so every such crate is named here.
//! A gateway that records and exports must not be made to link a network stack.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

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
     time time-core deranged num-conv powerfmt wide bytemuck derive_more",
    // Inflating
    "flate2 zlib-rs",
];

/// TLS, HTTP and async runtimes.
const BARRED_FROM_GATEWAYS: &str = "evidence-timestamp rustls rustls-webpki ring aws-lc-rs \
    openssl native-tls ureq reqwest hyper http tokio";

fn linked_names(selection: &[&str]) -> Result<BTreeSet<String>> {
    Ok(workspace::linked(selection)?.into_iter().map(|(name, _)| name).collect())
}

/// Check what the verifier depends on, and what a gateway that records and exports does
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let verifier = linked_names(&["-p", "evidence-verify", "--all-features"])?;
        // On ARM, `cpufeatures` asks the C library.
        let allowed = ALLOWED.iter().flat_map(|group| group.split(' ')).chain(["libc"]);
        let allowed = allowed.map(String::from).collect();
        let others: Vec<_> = verifier.difference(&allowed).collect();
        ensure!(others.is_empty(), "evidence-verify must not depend on {others:?}");
        println!("evidence-verify links {} crates, all allowed", verifier.len());

        let gateway = linked_names(&["-p", "evidence-recorder", "-p", "evidence-export"])?;
        let barred: Vec<_> =
            BARRED_FROM_GATEWAYS.split(' ').filter(|name| gateway.contains(*name)).collect();
        ensure!(barred.is_empty(), "recording and exporting must not depend on {barred:?}");
        println!("recording and exporting link {} crates, and no network stack", gateway.len());
        Ok(())
    }
}
