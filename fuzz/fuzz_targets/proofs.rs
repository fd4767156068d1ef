//! A checkpoint, a proof or a trusted key means the same once it is written and read again.
#![no_main]

use std::fmt::{Debug, Display};
use std::str::FromStr;

use evidence_verify::tlog::InclusionProof;
use evidence_verify::{ConsistencyProof, SignedCheckpoint, Trust, TrustedKey};

libfuzzer_sys::fuzz_target!(|text: &str| {
    survives::<SignedCheckpoint>(text);
    survives::<InclusionProof>(text);
    survives::<ConsistencyProof>(text);
    text.lines().for_each(survives::<TrustedKey>);
    let _ = Trust::from_bytes(text.as_bytes());
});

fn survives<T: FromStr + Display + Debug + PartialEq>(text: &str) {
    if let Ok(read) = text.parse::<T>() {
        assert_eq!(read.to_string().parse().ok(), Some(read));
    }
}
