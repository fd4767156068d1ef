//! Any talk between an MCP client and server is passed on, and recorded as sound jobs.
//!
//! A line that starts with `<` is the server's.
#![no_main]

use evidence_mcp_proxy::{Connection, Ending, Options, Passage};

const METHODS: &str = "elicitation notifications prompts resources sampling tasks tools";

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The proxy reads the files that a call names by an absolute path, so only methods keep a slash.
    let text = METHODS.split(' ').fold(text.replace(['/', '\\', '~'], "|"), |text, method| {
        text.replace(&format!("{method}|"), &format!("{method}/"))
    });
    evidence_fuzz::records_soundly(|recorder| {
        let mut connection = Connection::new(Some(recorder), Options::default(), |_| {});
        for line in text.lines() {
            match line.strip_prefix('<') {
                Some(line) => connection.server_sent(line.as_bytes()),
                None => assert_eq!(connection.client_sent(line.as_bytes()), Passage::Forward),
            }
        }
        connection.finish(&Ending::Closed);
    });
});
