//! Codex.

use std::collections::HashMap;

use evidence_bundle_format::Usage;
use evidence_canonical_json::{Document, Value};

use crate::agent::Reader;
use crate::json::{self, is, quoted, text, texts};
use crate::transcript::{UNIQUE_ID_LENGTH, append};
use crate::{Agent, Ending, Moment, Outcome, ToolResult, Transcript, What};

pub(crate) const AGENT: Agent = Agent {
    name: "codex",
    home_variable: ("CODEX_HOME", ""),
    folder: ".codex",
    hook_files: ["hooks.json"; 2],
    transcripts: "sessions",
    approval: Some(
        "Codex skips a hook until you trust it: start `codex`, and approve these hooks under /hooks.",
    ),
    timeout_unit: 1,
    hooks: &[
        ("SessionStart", Moment::SessionStart),
        ("UserPromptSubmit", Moment::Prompt),
        ("PreToolUse", Moment::BeforeCall),
        ("PostToolUse", Moment::AfterCall),
        ("SubagentStart", Moment::SubAgentStart),
        ("SubagentStop", Moment::Answer),
        ("Stop", Moment::Answer),
        ("Interrupt", Moment::Interrupt),
        ("SessionEnd", Moment::SessionEnd),
    ],
    pid_variable: None,
    delegating_tools: &["spawn_agent", "wait_agent"],
    sub_agent_path: |_, _, _| None,
    // A hook is not told a command's exit code.
    hook_result: |input| ToolResult {
        result: json::result(input.field("tool_response")),
        outcome: Outcome::Unknown,
    },
    recognises: |line| {
        (line.get("payload").is_some()
            && line.get("timestamp").is_some()
            && line.get("type").is_some())
            || line.get("record_type").is_some()
            || (line.get("instructions").is_some()
                && line.get("id").is_some()
                && line.get("timestamp").is_some())
    },
    reader: || Box::<Codex>::default(),
};

/// User messages that begin so were written by Codex itself.
const NOT_PROMPTS: [&str; 7] = [
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_shell_command>",
    "<skill>",
];
/// The lines of an output's header that give its exit code.
const EXIT_CODE: [&str; 2] = ["Process exited with code ", "Exit code: "];

#[derive(Default)]
struct Codex {
    run: Option<String>,
    /// The run whose prompt has been read. Further messages belong to it.
    prompted_run: Option<String>,
    model: Option<String>,
    turns: usize,
    turns_before_run: usize,
    turn: TurnState,
    has_usage_records: bool,
    /// The running total in the last `token_count`, which older versions repeat.
    last_total: String,
    /// What `item_completed` has said of each call.
    outcomes: HashMap<String, Outcome>,
}

/// A reply has no line of its own. It is the items up to its usage, or up to a call's output.
#[derive(Default, Clone, Copy)]
struct TurnState {
    is_open: bool,
    has_items: bool,
    lacks_usage: bool,
}

impl Reader for Codex {
    fn read(&mut self, line: Value<'_>, into: &mut Transcript) {
        // The oldest versions write items without an envelope.
        let item = line.get("payload").unwrap_or(line);
        let kind = text(item, "type")
            .filter(|_| !is(line, "type", "token_usage_record"))
            .or_else(|| text(line, "type"));
        let call_id = || text(item, "call_id").or_else(|| text(item, "id")).unwrap_or_default();
        match kind.as_deref().unwrap_or("session_meta") {
            "session_meta" if into.session.is_none() => {
                let parent = text(item, "parent_thread_id").or_else(|| {
                    text(
                        item.field("source").field("subagent").field("thread_spawn"),
                        "parent_thread_id",
                    )
                });
                into.sub_agent = parent.as_ref().and(text(item, "id"));
                into.session = text(item, "session_id").or(parent).or_else(|| text(item, "id"));
                (into.folder, into.commit) =
                    (text(item, "cwd"), text(item.field("git"), "commit_hash"));
                into.provider = text(item, "model_provider").or(Some("openai".into()));
            }
            "task_started" => {
                (self.run, self.turns_before_run) = (text(item, "turn_id"), self.turns)
            }
            "turn_context" => self.model = text(item, "model").or(self.model.take()),
            "message" if is(item, "role", "user") => self.user_message(item, into),
            "message" if is(item, "role", "assistant") => {
                self.add_to_turn(into, &texts(item.field("content")), "")
            }
            "reasoning" => self.add_to_turn(into, "", &texts(item.field("summary"))),
            kind @ ("function_call" | "custom_tool_call" | "local_shell_call"
            | "web_search_call") => {
                self.add_to_turn(into, "", "");
                let id = Some(call_id())
                    .filter(|id| !id.is_empty())
                    .unwrap_or_else(|| format!("{kind}-{}", into.steps().len()));
                into.new_call(
                    &id,
                    text(item, "name").unwrap_or_else(|| kind.replace("_call", "")),
                    arguments(item),
                );
                if kind == "web_search_call" {
                    into.result(
                        &id,
                        ToolResult { result: "null".into(), outcome: item_outcome(item) },
                    );
                }
            }
            "function_call_output" | "custom_tool_call_output" => {
                self.output(&call_id(), item.field("output"), into)
            }
            "item_completed" => self.completed(item.field("item"), into),
            "token_usage_record" => {
                self.has_usage_records = true;
                self.model = text(item, "model").or(self.model.take());
                self.add_usage(item.field("usage"), into);
            }
            "token_count" if !self.has_usage_records => {
                let total = item.field("info").field("total_token_usage");
                if !total.is_null()
                    && std::mem::replace(&mut self.last_total, total.compact()) != self.last_total
                {
                    self.add_usage(item.field("info").field("last_token_usage"), into);
                }
            }
            "error" => {
                into.add(What::End(Ending::Failed(text(item, "message").unwrap_or_default())))
            }
            "task_complete"
                if !matches!(into.steps().last().map(|step| &step.what), Some(What::End(_))) =>
            {
                into.add(What::End(
                    text(item.field("error"), "message").map_or(Ending::Answered, Ending::Failed),
                ));
            }
            "turn_aborted" => into.add(What::End(Ending::Cancelled)),
            _ => {}
        }
    }
}

impl Codex {
    fn user_message(&mut self, item: Value<'_>, into: &mut Transcript) {
        let said = texts(item.field("content"));
        let kinds =
            item.field("internal_chat_message_metadata_passthrough").get("content_item_kinds");
        let is_users = |kinds: Value<'_>| {
            kinds.items().any(|kind| kind.as_str().is_some_and(|kind| kind.starts_with("user.")))
        };
        if !kinds.map_or_else(|| !NOT_PROMPTS.iter().any(|start| said.starts_with(start)), is_users)
        {
            return;
        }
        self.turn = TurnState::default();
        if self.run.is_some()
            && std::mem::replace(&mut self.prompted_run, self.run.clone()) == self.run
        {
            into.add(What::Message(said));
        } else {
            into.prompt(&into.steps().len().to_string(), self.run.clone(), said);
        }
    }

    /// It is the same before the turn's usage has been written, and in a fork, whose times are new.
    fn turn_id(&self) -> String {
        match self.run.as_ref().filter(|run| run.len() >= UNIQUE_ID_LENGTH) {
            Some(run) => format!("{run} {}", self.turns - self.turns_before_run),
            None => self.turns.to_string(),
        }
    }

    fn begin_turn(&mut self) {
        (self.turns, self.turn) =
            (self.turns + 1, TurnState { is_open: true, has_items: false, lacks_usage: true });
    }

    fn add_to_turn(&mut self, into: &mut Transcript, text: &str, reasoning: &str) {
        if !self.turn.is_open || (self.turn.has_items && !self.turn.lacks_usage) {
            self.begin_turn();
        }
        self.turn.has_items = true;
        into.change_turn(&self.turn_id(), |turn| {
            append(&mut turn.text, text);
            append(&mut turn.reasoning, reasoning);
            turn.model.clone_from(&self.model);
        });
    }

    fn add_usage(&mut self, usage: Value<'_>, into: &mut Transcript) {
        if !self.turn.lacks_usage {
            self.begin_turn();
        }
        self.turn.lacks_usage = false;
        let count = |name| usage.field(name).as_u64();
        let [cache_read, cache_write] =
            ["cached_input_tokens", "cache_write_input_tokens"].map(count);
        let input = count("input_tokens").map(|all| {
            all.saturating_sub(cache_read.unwrap_or(0)).saturating_sub(cache_write.unwrap_or(0))
        });
        into.change_turn(&self.turn_id(), |turn| {
            turn.usage = Some(Usage {
                input,
                output: count("output_tokens"),
                cache_read,
                cache_write,
                total: None,
            });
            turn.model.clone_from(&self.model);
        });
    }

    fn output(&mut self, id: &str, output: Value<'_>, into: &mut Transcript) {
        self.turn.is_open = false;
        let said = texts(output);
        let own = output_outcome(&said);
        if let Outcome::Failed(error) = &own
            && (error.contains("Rejected(") || error.contains("rejected by user"))
        {
            into.decision(id, false, error.contains("rejected by user"), Some(error.clone()));
        }
        let outcome =
            self.outcomes.remove(id).filter(|_| !matches!(own, Outcome::Failed(_))).unwrap_or(own);
        into.result(id, ToolResult { result: json::result(output), outcome });
    }

    /// A command that a script of the model's has run, or that outlived its call, is told only here.
    fn completed(&mut self, item: Value<'_>, into: &mut Transcript) {
        for id in item
            .field("receiver_thread_ids")
            .items()
            .filter(|_| is(item, "tool", "spawn_agent"))
            .filter_map(Value::as_str)
        {
            into.put("agent", &id, What::SubAgent(id.to_string()));
        }
        let (name, args, output) = match text(item, "type").as_deref() {
            Some("CommandExecution") => (
                "exec_command".into(),
                format!("{{\"command\":{}}}", item.field("command").source()),
                "aggregated_output",
            ),
            Some("FileChange") => ("apply_patch".into(), patched_files(item), "stdout"),
            Some("McpToolCall") => (
                text(item, "tool").unwrap_or_default(),
                item.field("arguments").source().to_owned(),
                "result",
            ),
            _ => return,
        };
        let (Some(id), outcome) = (text(item, "id"), item_outcome(item)) else { return };
        let is_inner = into.get("call", &id).is_none();
        if is_inner {
            into.call(&id, name, args);
        }
        if is_inner || into.get("result", &id).is_some() {
            into.result(&id, ToolResult { result: json::result(item.field(output)), outcome });
        } else {
            self.outcomes.insert(id, outcome);
        }
    }
}

/// The headers of a patch, which is all that the item keeps of it in that form.
fn patched_files(item: Value<'_>) -> String {
    let header = |(path, change): (Value<'_>, Value<'_>)| {
        let verb = [("add", "Add"), ("delete", "Delete")]
            .into_iter()
            .find(|(kind, _)| is(change, "type", kind));
        let body = text(change, "unified_diff").unwrap_or_default();
        format!(
            "*** {} File: {}\n{body}",
            verb.map_or("Update", |(_, verb)| verb),
            path.as_str().unwrap_or_default()
        )
    };
    quoted(&format!(
        "*** Begin Patch\n{}*** End Patch\n",
        String::from_iter(item.field("changes").members().map(header))
    ))
}

fn arguments(item: Value<'_>) -> String {
    let given = ["arguments", "input", "action"]
        .into_iter()
        .find_map(|name| item.get(name))
        .unwrap_or(Value::null());
    let within = given
        .as_str()
        .filter(|json| item.get("arguments").is_some() && Document::parse(&**json).is_ok());
    within.map_or_else(|| given.source().to_owned(), Into::into)
}

fn item_outcome(item: Value<'_>) -> Outcome {
    match (
        text(item, "status").as_deref(),
        item.field("exit_code").as_f64().filter(|code| *code != 0.0),
    ) {
        (_, Some(code)) => Outcome::Failed(format!("exit code {code}")),
        (Some("completed"), None) => Outcome::Succeeded,
        (Some(status @ ("failed" | "declined")), None) => Outcome::Failed(status.to_owned()),
        _ => Outcome::Unknown,
    }
}

/// Only the header counts, since a command's own output can say anything.
fn output_outcome(output: &str) -> Outcome {
    let header = || output.lines().take_while(|line| *line != "Output:").take(8);
    let in_json = Document::parse(output)
        .ok()
        .and_then(|json| Some(json.root().field("metadata").get("exit_code")?.source().to_owned()));
    let code = in_json.or_else(|| {
        header()
            .find_map(|line| EXIT_CODE.iter().find_map(|start| line.strip_prefix(start)))
            .map(Into::into)
    });
    let first = header().next().unwrap_or_default();
    let lead = first.split(':').next().unwrap_or_default();
    match code.as_deref() {
        Some("0") => Outcome::Succeeded,
        Some(code) => Outcome::Failed(format!("exit code {code}")),
        None if header()
            .any(|line| line.starts_with("Process running") || line.starts_with("aborted")) =>
        {
            Outcome::Unknown
        }
        None if lead.len() < 60
            && ["failed", "rejected", "unsupported", "error"]
                .iter()
                .any(|word| lead.contains(word))
            && !lead.starts_with(['{', '[']) =>
        {
            Outcome::Failed(first.to_owned())
        }
        None => Outcome::Succeeded,
    }
}
