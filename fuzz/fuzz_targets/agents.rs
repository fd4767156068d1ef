//! Whatever a transcript or a hook says, each step is one line of JSON, so none can forge another.
#![no_main]

use evidence_agents::{Agent, Ending, Step, Transcript, What};
use evidence_canonical_json::Document;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for agent in Agent::ALL {
        let (mut transcript, mut of_hooks) = (Transcript::new(agent), Vec::new());
        for line in bytes.split(|&byte| byte == b'\n') {
            transcript.read_line(line);
            if let Some(hook) = agent.hook(line) {
                let id = hook.call_id.unwrap_or_default();
                of_hooks.push(What::Call { id: id.clone(), name: hook.tool, args: hook.args });
                of_hooks.extend(hook.result.map(|result| What::Result { id, result }));
            }
        }
        let steps =
            transcript.steps().iter().cloned().chain(of_hooks.into_iter().map(Step::of_hook));
        let lines = steps.filter_map(|step| step.fields(None, |_| None));
        let ending = Ending::of(transcript.steps()).map(|ending| ending.fields());
        for line in lines.chain(ending).map(|fields| fields.line()) {
            assert_eq!(line.lines().count(), 1);
            Document::parse(&line).unwrap();
        }
    }
});
