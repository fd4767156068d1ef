//! Any traces that can be decoded, as protobuf or as JSON, are recorded as sound jobs.
#![no_main]

use std::sync::Arc;
use std::time::Duration;

use evidence_otlp::{Encoding, Request, Traces};
use evidence_recorder::{Intake, Sender};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let decoded = |body| [Encoding::Protobuf, Encoding::Json].map(|it| Request::decode(body, it));
    let requests =
        Vec::from_iter(evidence_fuzz::parts(bytes).into_iter().flat_map(decoded).flatten());
    if requests.is_empty() {
        return;
    }
    evidence_fuzz::records_soundly(|recorder| {
        let traces = Traces::new(Arc::new(Intake::new(recorder, usize::MAX)));
        for request in requests {
            traces.receive(&Sender::local("otlp"), &request).unwrap();
        }
        let errors = traces.close_idle(Duration::ZERO);
        assert!(errors.is_empty(), "{errors:?}");
    });
});
