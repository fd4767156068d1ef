//! Tokens that OpenSSL made (`tests/tokens/make.sh`), and the client against loopback servers.
#![cfg(test)]

mod client;
mod tokens;

const DATA: &[u8] = b"what happened";

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/tokens/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}
