//! A policy is either refused with a reason, or can be held against a job.
#![no_main]

use evidence_policy::Policy;
use evidence_verify::Source;

const JOB: &[u8] = include_bytes!("../../testdata/released/0.1.0/bundles/example.zip");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match Policy::from_bytes(bytes) {
        Ok(policy) => evidence_fuzz::judge(&policy, Source::Zip(JOB)),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
