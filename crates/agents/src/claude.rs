//! Claude Code.

use evidence_bundle_format::Usage;
use evidence_canonical_json::Value;

use crate::agent::Reader;
use crate::json::{self, is, text, texts};
use crate::transcript::append;
use crate::{Agent, Ending, Moment, Outcome, ToolResult, Transcript, What};

pub(crate) const AGENT: Agent = Agent {
    name: "claude-code",
    home_variable: ("CLAUDE_CONFIG_DIR", ""),
    folder: ".claude",
    hook_files: ["settings.json", "settings.local.json"],
    transcripts: "projects",
    approval: None,
    timeout_unit: 1,
    hooks: &[
        ("SessionStart", Moment::SessionStart),
        ("UserPromptSubmit", Moment::Prompt),
        ("PreToolUse", Moment::BeforeCall),
        ("PostToolUse", Moment::AfterCall),
        ("PostToolUseFailure", Moment::AfterCall),
        ("PostToolBatch", Moment::AfterCalls),
        ("SubagentStart", Moment::SubAgentStart),
        ("SubagentStop", Moment::Answer),
        ("Stop", Moment::Answer),
        ("StopFailure", Moment::Failure),
        ("SessionEnd", Moment::SessionEnd),
    ],
    pid_variable: Some("CLAUDE_PID"),
    delegating_tools: &["Agent", "Task"],
    sub_agent_path: |transcript, session, id| {
        Some(transcript.with_file_name(session).join(format!("subagents/agent-{id}.jsonl")))
    },
    hook_result: |input| ToolResult {
        result: json::result(input.field("tool_response")),
        outcome: text(input, "error").map_or(Outcome::Succeeded, Outcome::Failed),
    },
    recognises: |line| {
        (is(line, "type", "user") || is(line, "type", "assistant"))
            && line.field("message").get("content").is_some()
    },
    reader: || Box::<Claude>::default(),
};

/// User lines that begin so were written by Claude Code itself.
const NOT_PROMPTS: [&str; 4] =
    ["<local-command-", "<bash-std", "Caveat: The messages below", "<system-reminder>"];
const INTERRUPTION: &str = "[Request interrupted by user";
/// Older versions tell of a refusal only in its result.
const REFUSED_BY_USER: &str = "The user doesn't want to proceed";
const REFUSED_BY_RULE: &str = "Permission to use ";

#[derive(Default)]
struct Claude {
    /// The ids of the lines that have been read. A resumed session can write its history again.
    lines: std::collections::HashSet<String>,
}

impl Reader for Claude {
    fn read(&mut self, line: Value<'_>, into: &mut Transcript) {
        let Some(message) = line.get("message").filter(|_| (AGENT.recognises)(line)) else {
            let attachment = line.field("attachment");
            if is(attachment, "type", "queued_command")
                && !is(attachment, "commandMode", "task-notification")
            {
                into.add(What::Message(texts(attachment.field("prompt"))));
            }
            return;
        };
        if text(line, "uuid").is_some_and(|id| !self.lines.insert(id)) {
            return;
        }
        let is_sidechain = line.field("isSidechain").is_true();
        if into.provider.replace("anthropic".into()).is_none() && is_sidechain {
            into.sub_agent = text(line, "agentId");
        }
        // A forked session's own id comes after those of the lines that it has copied.
        into.session = text(line, "sessionId").or(into.session.take());
        into.folder = into.folder.take().or_else(|| text(line, "cwd"));
        let parts = message.field("content").items();
        let mut results = parts.filter(|part| is(*part, "type", "tool_result")).peekable();
        if is(line, "type", "assistant") {
            reply(line, message, into);
        } else if results.peek().is_some() {
            results.for_each(|part| result(line, part, into));
        } else if !is_sidechain || into.sub_agent.is_some() {
            // Older versions mix in a sub-agent's lines. Their work counts, but not their prompt.
            prompt(line, texts(message.field("content")), into);
        }
    }
}

fn prompt(line: Value<'_>, said: String, into: &mut Transcript) {
    let is_own = line.field("isMeta").is_true() || line.field("isCompactSummary").is_true();
    let is_notice = NOT_PROMPTS.iter().any(|start| said.starts_with(start))
        && said.trim_end().ends_with(['>', '.']);
    if said.starts_with(INTERRUPTION) {
        into.add(What::End(Ending::Cancelled));
    } else if !is_own && !is_notice {
        let key = text(line, "uuid").unwrap_or_else(|| into.steps().len().to_string());
        into.prompt(&key, text(line, "promptId"), said);
    }
}

/// Each block of a reply has a line of its own, which repeats the reply's id and usage.
fn reply(line: Value<'_>, message: Value<'_>, into: &mut Transcript) {
    let (content, is_error) = (message.field("content"), line.field("isApiErrorMessage").is_true());
    let model = text(message, "model").filter(|model| model != "<synthetic>");
    if model.is_none() && message.get("model").is_some() && !is_error {
        return;
    }
    let id = text(message, "id")
        .or_else(|| text(line, "uuid"))
        .unwrap_or_else(|| into.steps().len().to_string());
    into.change_turn(&id, |turn| {
        if is_error {
            turn.error = Some(texts(content));
            return;
        }
        append(&mut turn.text, &texts(content));
        for thought in content.items().filter_map(|block| text(block, "thinking")) {
            append(&mut turn.reasoning, &thought);
        }
        // An early block may have only the tokens up to that point, so the highest count wins.
        let counts = turn.usage.into_iter().chain(usage(message.field("usage")));
        turn.usage = counts.max_by_key(|usage| usage.output);
        turn.model = model;
        turn.stop_reason = text(message, "stop_reason").or(turn.stop_reason.take());
    });
    for block in content.items() {
        if text(block, "type").is_some_and(|kind| kind.ends_with("tool_use"))
            && let Some((id, name)) = text(block, "id").zip(text(block, "name"))
        {
            into.new_call(&id, name, block.field("input").source().to_owned());
        }
    }
    // The provider's own tools, such as its web search, answer within the reply.
    content.items().for_each(|block| result(line, block, into));
}

fn usage(usage: Value<'_>) -> Option<Usage> {
    let count = |name| usage.field(name).as_u64();
    Some(Usage {
        input: Some(count("input_tokens")?),
        output: count("output_tokens"),
        cache_read: count("cache_read_input_tokens"),
        cache_write: count("cache_creation_input_tokens"),
        total: None,
    })
}

fn result(line: Value<'_>, part: Value<'_>, into: &mut Transcript) {
    let Some(id) = text(part, "tool_use_id") else { return };
    let (decision, details) = (line.field("permissionDecision"), line.field("toolUseResult"));
    let error = part.field("is_error").is_true().then(|| texts(part.field("content")));
    let said = error.as_deref().unwrap_or_default();
    let by_user = text(decision, "source").map_or(said.starts_with(REFUSED_BY_USER), |source| {
        source.starts_with("user") && !is(decision, "reasonType", "rule")
    });
    let is_refused = decision
        .get("decision")
        .map_or(by_user || said.starts_with(REFUSED_BY_RULE), |word| word.is_str("reject"));
    if is_refused || by_user {
        into.decision(&id, !is_refused, by_user, error.clone());
    }
    if let Some(sub_agent) = text(details, "agentId") {
        into.started_sub_agent(&sub_agent);
    }
    let is_open = details.field("interrupted").is_true()
        || details.get("backgroundTaskId").is_some()
        || said.starts_with(INTERRUPTION);
    let outcome = if is_open && !is_refused {
        Outcome::Unknown
    } else {
        error.map_or(Outcome::Succeeded, Outcome::Failed)
    };
    into.result(&id, ToolResult { result: json::result(part.field("content")), outcome });
}
