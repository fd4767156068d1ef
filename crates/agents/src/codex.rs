//! Codex.

use std::collections::HashMap;

use evidence_bundle_format::Usage;
use evidence_canonical_json::{Document, Value};

use crate::agent::Reader;
use crate::json::{self, is, quoted, text, texts};
use crate::transcript::{UNIQUE_ID_LENGTH, append};
use crate::{Agent, Ending, Moment, Outcome, Step, ToolResult, Transcript, What};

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
        let has = |names: &[&str]| names.iter().all(|name| line.get(name).is_some());
        has(&["payload", "timestamp", "type"])
            || has(&["record_type"])
            || has(&["instructions", "id", "timestamp"])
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
        match kind.as_deref().unwrap_or("session_meta") {
            "session_meta" if into.session.is_none() => session_meta(item, into),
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
            | "web_search_call") => self.call(kind, item, into),
            "function_call_output" | "custom_tool_call_output" => self.output(item, into),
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
            "task_complete" if !into.steps().last().is_some_and(Step::is_end) => {
                let error = text(item.field("error"), "message");
                into.add(What::End(error.map_or(Ending::Answered, Ending::Failed)));
            }
            "turn_aborted" => into.add(What::End(Ending::Cancelled)),
            _ => {}
        }
    }
}

fn session_meta(item: Value<'_>, into: &mut Transcript) {
    let spawn = item.field("source").field("subagent").field("thread_spawn");
    let parent = text(item, "parent_thread_id").or_else(|| text(spawn, "parent_thread_id"));
    into.sub_agent = parent.as_ref().and(text(item, "id"));
    into.session = text(item, "session_id").or(parent).or_else(|| text(item, "id"));
    into.folder = text(item, "cwd");
    into.commit = text(item.field("git"), "commit_hash");
    into.provider = text(item, "model_provider").or(Some("openai".into()));
}

fn call_id(item: Value<'_>) -> Option<String> {
    text(item, "call_id").or_else(|| text(item, "id"))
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

    /// The current turn's id. It uses neither usage nor times, which come late or differ in a fork.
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

    fn call(&mut self, kind: &str, item: Value<'_>, into: &mut Transcript) {
        self.add_to_turn(into, "", "");
        let id = call_id(item).unwrap_or_else(|| format!("{kind}-{}", into.steps().len()));
        let name = text(item, "name").unwrap_or_else(|| kind.replace("_call", ""));
        into.new_call(&id, name, arguments(item));
        if kind == "web_search_call" {
            into.result(&id, ToolResult { result: "null".into(), outcome: item_outcome(item) });
        }
    }

    fn output(&mut self, item: Value<'_>, into: &mut Transcript) {
        let (id, output) = (&call_id(item).unwrap_or_default(), item.field("output"));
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

    /// Only this item tells of a command that a script ran, or that outlived its call.
    fn completed(&mut self, item: Value<'_>, into: &mut Transcript) {
        if is(item, "tool", "spawn_agent") {
            let ids = item.field("receiver_thread_ids").items().filter_map(Value::as_str);
            ids.for_each(|id| into.started_sub_agent(&id));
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
        let is_inner = !into.has("call", &id);
        if is_inner {
            into.call(&id, name, args);
        }
        if is_inner || into.has("result", &id) {
            into.result(&id, ToolResult { result: json::result(item.field(output)), outcome });
        } else {
            self.outcomes.insert(id, outcome);
        }
    }
}

/// Rebuilds the text of a patch from the item's list of changes.
fn patched_files(item: Value<'_>) -> String {
    let header = |(path, change): (Value<'_>, Value<'_>)| {
        let verb = match text(change, "type").as_deref() {
            Some("add") => "Add",
            Some("delete") => "Delete",
            _ => "Update",
        };
        let body = text(change, "unified_diff").unwrap_or_default();
        format!("*** {verb} File: {}\n{body}", path.as_str().unwrap_or_default())
    };
    let files = String::from_iter(item.field("changes").members().map(header));
    quoted(&format!("*** Begin Patch\n{files}*** End Patch\n"))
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
    let failure_code = item.field("exit_code").as_f64().filter(|code| *code != 0.0);
    match (text(item, "status").as_deref(), failure_code) {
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
    let is_open = |line: &str| line.starts_with("Process running") || line.starts_with("aborted");
    let reads_as_error = lead.len() < 60
        && !lead.starts_with(['{', '['])
        && ["failed", "rejected", "unsupported", "error"].iter().any(|word| lead.contains(word));
    match code.as_deref() {
        Some("0") => Outcome::Succeeded,
        Some(code) => Outcome::Failed(format!("exit code {code}")),
        None if header().any(is_open) => Outcome::Unknown,
        None if reads_as_error => Outcome::Failed(first.to_owned()),
        None => Outcome::Succeeded,
    }
}
