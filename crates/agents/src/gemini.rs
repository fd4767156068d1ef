//! Gemini CLI.

use evidence_bundle_format::Usage;
use evidence_canonical_json::Value;

use crate::agent::Reader;
use crate::json::{self, is, text, texts};
use crate::{Agent, Ending, Moment, Outcome, ToolResult, Transcript, Turn, What};

pub(crate) const AGENT: Agent = Agent {
    name: "gemini",
    home_variable: ("GEMINI_CLI_HOME", ".gemini"),
    folder: ".gemini",
    hook_files: ["settings.json"; 2],
    transcripts: "tmp",
    approval: None,
    timeout_unit: 1000,
    hooks: &[
        ("SessionStart", Moment::SessionStart),
        ("BeforeAgent", Moment::Prompt),
        ("BeforeTool", Moment::BeforeCall),
        ("AfterTool", Moment::AfterCall),
        ("AfterAgent", Moment::Answer),
        ("SessionEnd", Moment::SessionEnd),
    ],
    pid_variable: None,
    delegating_tools: &["invoke_agent"],
    sub_agent_path: |transcript, session, id| {
        Some(transcript.with_file_name(session).join(format!("{id}.jsonl")))
    },
    hook_result: |input| {
        let (response, content) =
            (input.field("tool_response"), input.field("tool_response").field("llmContent"));
        let error = response
            .get("error")
            .filter(|error| !error.is_null())
            .map(|error| text(error, "message").unwrap_or_else(|| texts(error)));
        let outcome = error.map_or_else(
            || outcome_of(&text(input, "tool_name").unwrap_or_default(), &texts(content)),
            Outcome::Failed,
        );
        ToolResult { result: json::result(content), outcome }
    },
    recognises: |line| line.get("sessionId").is_some() && line.get("projectHash").is_some(),
    reader: || Box::new(Gemini),
};

const SHELL: &str = "run_shell_command";
/// A sub-agent ends by calling this.
const LAST_TOOL: &str = "complete_task";

struct Gemini;

impl Reader for Gemini {
    fn read(&mut self, line: Value<'_>, into: &mut Transcript) {
        if !(AGENT.recognises)(line) {
            return message(line, into);
        }
        if into.provider.replace("google".into()).is_none() {
            let slot =
                if is(line, "kind", "subagent") { &mut into.sub_agent } else { &mut into.session };
            *slot = text(line, "sessionId");
            into.folder = line.field("directories").items().find_map(Value::as_str).map(Into::into);
        }
        // Older versions write a session as one object.
        for old in line.field("messages").items() {
            into.at = text(old, "timestamp");
            message(old, into);
        }
    }
}

/// A message is written again whenever it changes.
fn message(line: Value<'_>, into: &mut Transcript) {
    let (Some(id), content) = (text(line, "id"), line.field("content")) else { return };
    match text(line, "type").as_deref() {
        Some("user") => {
            let said =
                texts(line.get("displayContent").filter(|it| !it.is_null()).unwrap_or(content));
            if !said.starts_with("<session_context>")
                && content.items().all(|part| part.get("functionResponse").is_none())
            {
                into.prompt(&id, None, said);
            }
        }
        Some("gemini") => {
            let thoughts = Vec::from_iter(
                line.field("thoughts").items().filter_map(|it| text(it, "description")),
            );
            let turn = Turn {
                text: texts(content),
                reasoning: thoughts.join("\n"),
                model: text(line, "model"),
                usage: usage(line.field("tokens")),
                ..Turn::default()
            };
            into.put("turn", &id, What::Turn(turn));
            line.field("toolCalls").items().for_each(|it| call(it, into));
        }
        Some("error") => into.put("end", &id, What::End(Ending::Failed(texts(content)))),
        Some("info") if texts(content).starts_with("Request cancelled") => {
            into.put("end", &id, What::End(Ending::Cancelled))
        }
        _ => {}
    }
}

fn usage(tokens: Value<'_>) -> Option<Usage> {
    let count = |name| tokens.field(name).as_u64();
    let [cached, tool, thoughts] =
        ["cached", "tool", "thoughts"].map(|name| count(name).unwrap_or(0));
    // Thoughts are billed as output, and the prompts of the provider's own tools as input.
    let input = count("input")?.saturating_sub(cached).saturating_add(tool);
    let output = count("output").map(|output| output.saturating_add(thoughts));
    Some(Usage {
        input: Some(input),
        output,
        cache_read: Some(cached),
        cache_write: None,
        total: count("total"),
    })
}

fn call(call: Value<'_>, into: &mut Transcript) {
    let Some((id, name)) = text(call, "id").zip(text(call, "name")) else { return };
    into.at = text(call, "timestamp").or(into.at.take());
    into.call(&id, name.clone(), call.field("args").source().to_owned());
    let response = call
        .field("result")
        .items()
        .find_map(|part| part.field("functionResponse").get("response"))
        .unwrap_or(Value::null());
    let error = text(response, "error");
    let is_denied = error.as_ref().is_some_and(|error| {
        error.contains("denied by policy") || error.contains("execution blocked")
    });
    let by_user = error
        .as_ref()
        .is_some_and(|error| error.contains("User did not allow") || error.contains("User denied"));
    let outcome = match text(call, "status").as_deref() {
        Some("success") if error.is_none() => outcome_of(&name, &texts(response.field("output"))),
        Some("cancelled") if !by_user => Outcome::Unknown,
        Some("success" | "error" | "cancelled") => {
            Outcome::Failed(error.clone().unwrap_or_else(|| "failed".into()))
        }
        _ => return,
    };
    if is_denied || by_user {
        into.decision(&id, false, by_user, error);
    }
    if let Some(sub_agent) = text(call, "agentId") {
        into.started_sub_agent(&sub_agent);
    }
    let is_last = name == LAST_TOOL && outcome == Outcome::Succeeded;
    into.result(
        &id,
        ToolResult { result: json::result(response.get("output").unwrap_or(response)), outcome },
    );
    if is_last {
        into.put("end", &id, What::End(Ending::Answered));
    }
}

/// Gemini CLI calls a failed command a success. Its exit code is in the lines after its output.
fn outcome_of(tool: &str, output: &str) -> Outcome {
    const STATUS_LABELS: [&str; 2] = ["Signal: ", "Exit Code: "];
    const OTHER_LABELS: [&str; 3] =
        ["</untrusted_context>", "Process Group PGID: ", "Background PIDs: "];
    const STILL_OPEN: [&str; 3] =
        ["Command was ", "Command is running in background", "Command moved to background"];
    if tool != SHELL {
        return Outcome::Succeeded;
    }
    let has_label =
        |line: &&str| STATUS_LABELS.iter().chain(&OTHER_LABELS).any(|it| line.starts_with(it));
    let is_failure = |line: &&str| {
        let value = STATUS_LABELS.iter().find_map(|label| line.strip_prefix(label));
        value.is_some_and(|value| !["0", "(none)"].contains(&value))
    };
    let text = output.trim_start_matches("<untrusted_context>\n");
    match output.lines().rev().take_while(has_label).find(is_failure) {
        Some(line) => Outcome::Failed(line.to_owned()),
        None if STILL_OPEN.iter().any(|start| text.starts_with(start)) => Outcome::Unknown,
        None => Outcome::Succeeded,
    }
}
