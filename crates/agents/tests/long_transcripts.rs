//! Reading takes time in proportion to a transcript's length. Otherwise this would take minutes.
//! What the readers make of each agent's lines is tested through `evidence-hooks`.
#![cfg(test)]

use evidence_agents::{Agent, Transcript};

#[test]
fn a_session_of_very_many_prompts_is_read() {
    const PROMPTS: usize = 30_000;
    let mut transcript = Transcript::new(Agent::named("claude-code").unwrap());
    for number in 0..PROMPTS {
        let prompt =
            format!(r#"{{"type":"user","uuid":"{number}","message":{{"content":"Go."}}}}"#);
        // A short id is used again in each run, and stands for a new turn each time.
        let reply = r#"{"type":"assistant","message":{"id":"1","content":"Done."}}"#;
        transcript.read_line(prompt.as_bytes());
        transcript.read_line(reply.as_bytes());
    }
    assert_eq!(transcript.steps().len(), 2 * PROMPTS);
}
