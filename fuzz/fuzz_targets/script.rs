//! Any job script that reaches the server is recorded as sound jobs.
#![no_main]

use std::time::Duration;

use evidence_recorder::{Intake, Sender};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    evidence_fuzz::records_soundly(|recorder| {
        let intake = Intake::new(recorder, usize::MAX);
        intake.play(&Sender::named("fuzzer", "http"), bytes, |_| {});
        intake.close_idle(Duration::ZERO);
    });
});
