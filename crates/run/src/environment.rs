//! The variables by which an OpenTelemetry SDK is told where to send.

use std::env;
use std::process::Command;

/// These send traces elsewhere or leave some out. Each is listed with its harmless values.
const OWN_SETTINGS: [(&str, &[&str]); 5] = [
    ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &[]),
    ("OTEL_EXPORTER_OTLP_ENDPOINT", &[]),
    ("OTEL_TRACES_EXPORTER", &["otlp"]),
    ("OTEL_TRACES_SAMPLER", &["always_on", "parentbased_always_on"]),
    ("OTEL_SDK_DISABLED", &["false"]),
];

/// These are set unless the user has set them.
const DEFAULTS: [(&str, &str); 5] = [
    // A crash loses the spans that have not been sent.
    ("OTEL_BSP_SCHEDULE_DELAY", "200"),
    ("OTEL_BSP_MAX_QUEUE_SIZE", "65536"),
    // With the usual 128, a long conversation pushes a span's usage and reply out.
    ("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "65536"),
    ("OTEL_SPAN_EVENT_COUNT_LIMIT", "65536"),
    ("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "SPAN_ONLY"),
];

/// The name of a variable by which the user sends traces elsewhere, or leaves some out.
pub fn own_exporter() -> Option<&'static str> {
    let is_own = |(name, harmless): &(&str, &[&str])| {
        let value =
            env::var_os(name).unwrap_or_default().to_string_lossy().trim().to_ascii_lowercase();
        !value.is_empty() && !harmless.contains(&&*value)
    };
    OWN_SETTINGS.into_iter().find(is_own).map(|(name, _)| name)
}

pub(crate) fn point_at(program: &mut Command, url: &str) {
    program.envs(DEFAULTS.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
    program.envs([
        ("OTEL_EXPORTER_OTLP_ENDPOINT", url),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &format!("{url}/v1/traces")),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"),
        ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "http/protobuf"),
        ("OTEL_TRACES_EXPORTER", "otlp"),
        ("OTEL_TRACES_SAMPLER", "always_on"),
        ("OTEL_SDK_DISABLED", "false"),
    ]);
    // A proxy could not reach this machine's loopback, and must not see the spans.
    let exempt = ["no_proxy", "NO_PROXY"]
        .into_iter()
        .find_map(|name| env::var(name).ok().filter(|it| !it.is_empty()));
    if exempt.as_deref() != Some("*") {
        let exempt = exempt.map_or("127.0.0.1".into(), |hosts| format!("{hosts},127.0.0.1"));
        program.envs([("no_proxy", &exempt), ("NO_PROXY", &exempt)]);
    }
}
