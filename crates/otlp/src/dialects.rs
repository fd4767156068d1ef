//! What each dialect calls each thing: the GenAI conventions with their emitters' variants,
//! OpenInference, and Vercel's `ai.*`. The first place that has a value counts. No attribute that is
//! not named here is ever stored.

use crate::note::Role;
use crate::place::{Place, attribute, in_event};

/// Strands puts standard messages into an event of this name.
const DETAILS: &str = "gen_ai.client.inference.operation.details";

/// Each row is an attribute, and the values of it that give a span a role. A leading `*` matches
/// any start. A span with no role only links its children to its parent.
pub(crate) const ROLES: &[(&str, &[&str], Role)] = &[
    // Google ADK adds one span for calls that ran together.
    ("gen_ai.tool.name", &["(merged tools)", "(merged)"], Role::Other),
    ("gen_ai.operation.name", &["invoke_agent", "invoke_workflow"], Role::Agent),
    (
        "gen_ai.operation.name",
        &["chat", "generate_content", "text_completion", "completion"],
        Role::Model,
    ),
    ("gen_ai.operation.name", &["execute_tool"], Role::Tool),
    ("openinference.span.kind", &["AGENT"], Role::Agent),
    ("openinference.span.kind", &["CHAIN"], Role::Chain),
    ("openinference.span.kind", &["LLM"], Role::Model),
    ("openinference.span.kind", &["TOOL"], Role::Tool),
    (
        "ai.operationId",
        &["ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject"],
        Role::Agent,
    ),
    ("ai.operationId", &["*.doGenerate", "*.doStream"], Role::Model),
    ("ai.operationId", &["ai.toolCall"], Role::Tool),
    ("llm.request.type", &["chat", "completion"], Role::Model),
    ("traceloop.span.kind", &["agent"], Role::Agent),
    ("traceloop.span.kind", &["workflow"], Role::Chain),
    ("traceloop.span.kind", &["tool"], Role::Tool),
    ("gcp.vertex.agent.tool_call_args", &["*"], Role::Tool),
    ("gcp.vertex.agent.llm_request", &["*"], Role::Model),
];
/// The names of spans that look like calls, but are not.
pub(crate) const NOT_WORK: &[&str] = &["execute_tool (merged)"];

pub(crate) const AGENT: &[Place] = &[
    attribute("gen_ai.agent.name"),
    attribute("agent.name"),
    attribute("ai.telemetry.functionId"),
];
pub(crate) const WORKFLOW: &[Place] =
    &[attribute("gen_ai.workflow.name"), attribute("traceloop.workflow.name")];
pub(crate) const SESSION: &[Place] = &[
    attribute("gen_ai.conversation.id"),
    attribute("session.id"),
    attribute("traceloop.association.properties.thread_id"),
    attribute("traceloop.association.properties.session_id"),
    attribute("gcp.vertex.agent.session_id"),
    attribute("ai.telemetry.metadata.sessionId"),
    attribute("metadata").within(&["thread_id"]),
];
pub(crate) const USER: &[Place] = &[
    attribute("user.id"),
    attribute("enduser.id"),
    attribute("traceloop.association.properties.user_id"),
    attribute("ai.telemetry.metadata.userId"),
    attribute("metadata").within(&["user_id"]),
];

/// Besides its status, these values say that a span failed.
pub(crate) const FAILED: &[(Place, &str)] = &[
    (attribute("gen_ai.tool.status"), "error"),
    (
        attribute("traceloop.entity.output")
            .within(&["output", "kwargs", "status"])
            .beside("tool_call_id"),
        "error",
    ),
    (attribute("output.value").within(&["data", "status"]).beside("tool_call_id"), "error"),
];
pub(crate) const ERROR_TYPE: &[Place] = &[attribute("error.type")];
pub(crate) const ERROR_MESSAGE: &[Place] = &[in_event("exception", "exception.message")];

pub(crate) const PROVIDER: &[Place] = &[
    attribute("gen_ai.provider.name"),
    attribute("gen_ai.system"),
    attribute("llm.provider"),
    attribute("llm.system"),
    attribute("ai.model.provider"),
];
pub(crate) const MODEL: &[Place] = &[
    attribute("gen_ai.response.model"),
    attribute("ai.response.model"),
    attribute("llm.model_name"),
    attribute("gen_ai.request.model"),
    attribute("ai.model.id"),
];
pub(crate) const RESPONSE_ID: &[Place] =
    &[attribute("gen_ai.response.id"), attribute("ai.response.id")];
pub(crate) const STOP_REASON: &[Place] = &[
    attribute("gen_ai.response.finish_reasons").within(&["0"]),
    attribute("ai.response.finishReason"),
    attribute("llm.finish_reason"),
];

pub(crate) const INPUT_TOKENS: &[Place] = &[
    attribute("gen_ai.usage.input_tokens"),
    attribute("gen_ai.usage.prompt_tokens"),
    attribute("gen_ai.aggregated_usage.input_tokens"),
    attribute("llm.token_count.prompt"),
    attribute("ai.usage.inputTokens"),
    attribute("ai.usage.promptTokens"),
];
pub(crate) const OUTPUT_TOKENS: &[Place] = &[
    attribute("gen_ai.usage.output_tokens"),
    attribute("gen_ai.usage.completion_tokens"),
    attribute("llm.token_count.completion"),
    attribute("ai.usage.outputTokens"),
    attribute("ai.usage.completionTokens"),
];
pub(crate) const CACHE_READ_TOKENS: &[Place] = &[
    attribute("gen_ai.usage.cache_read.input_tokens"),
    attribute("gen_ai.usage.cache_read_input_tokens"),
    attribute("gen_ai.usage.details.cache_read_tokens"),
    attribute("llm.token_count.prompt_details.cache_read"),
    attribute("ai.usage.cachedInputTokens"),
    attribute("ai.usage.inputTokenDetails.cacheReadTokens"),
    attribute("gcp.vertex.agent.llm_response")
        .within(&["usage_metadata", "cached_content_token_count"]),
];
pub(crate) const CACHE_WRITE_TOKENS: &[Place] = &[
    attribute("gen_ai.usage.cache_creation.input_tokens"),
    attribute("gen_ai.usage.cache_write.input_tokens"),
    attribute("gen_ai.usage.cache_creation_input_tokens"),
    attribute("gen_ai.usage.cache_write_input_tokens"),
    attribute("gen_ai.usage.details.cache_write_tokens"),
    attribute("llm.token_count.prompt_details.cache_write"),
    attribute("ai.usage.inputTokenDetails.cacheWriteTokens"),
];
pub(crate) const TOTAL_TOKENS: &[Place] = &[
    attribute("gen_ai.usage.total_tokens"),
    attribute("llm.token_count.total"),
    attribute("llm.usage.total_tokens"),
    attribute("ai.usage.totalTokens"),
];

pub(crate) const TOOL: &[Place] = &[
    attribute("gen_ai.tool.name"),
    attribute("tool.name"),
    attribute("ai.toolCall.name"),
    attribute("traceloop.entity.name"),
];
pub(crate) const CALL_ID: &[Place] = &[
    attribute("gen_ai.tool.call.id"),
    attribute("ai.toolCall.id"),
    attribute("tool.id"),
    attribute("traceloop.association.properties.lc_tool_call_id"),
    attribute("output.value").within(&["data", "tool_call_id"]),
];
pub(crate) const ARGUMENTS: &[Place] = &[
    attribute("traceloop.entity.input").within(&["inputs"]).beside("input_str"),
    attribute("traceloop.entity.input").within(&["input_str"]),
    attribute("gen_ai.tool.call.arguments"),
    attribute("ai.toolCall.args"),
    attribute("gcp.vertex.agent.tool_call_args"),
    attribute("tool_arguments"),
    attribute("input.value"),
    attribute("traceloop.entity.input"),
    in_event("gen_ai.tool.message", "content"),
];
pub(crate) const RESULT: &[Place] = &[
    attribute("traceloop.entity.output")
        .within(&["output", "kwargs", "content"])
        .beside("tool_call_id"),
    attribute("traceloop.entity.output").within(&["output"]).beside("kwargs"),
    attribute("gen_ai.tool.call.result"),
    attribute("ai.toolCall.result"),
    attribute("gcp.vertex.agent.tool_response"),
    attribute("tool_response"),
    attribute("output.value").within(&["data", "content"]).beside("tool_call_id"),
    attribute("output.value"),
    attribute("traceloop.entity.output"),
    in_event("gen_ai.choice", "message"),
];
/// With content off, Google ADK sends this for arguments and for the result alike.
pub(crate) const ADK_HIDDEN: (Place, &str) = (attribute("gcp.vertex.agent.tool_response"), "{}");

/// The ways in which a span may hold messages.
#[derive(Clone, Copy)]
pub(crate) enum Messages {
    /// A list of messages, one message, or a plain text.
    Json(Place),
    /// The parts of one message, or a plain text.
    Parts(Place),
    /// Attributes named `PREFIX.N.…`.
    Numbered(&'static str),
    /// Events named `gen_ai.ROLE.message`.
    Events,
}

pub(crate) const INPUT: &[Messages] = &[
    Messages::Json(attribute("gen_ai.input.messages")),
    Messages::Json(in_event(DETAILS, "gen_ai.input.messages")),
    Messages::Json(attribute("ai.prompt.messages")),
    Messages::Json(attribute("ai.prompt").within(&["messages"])),
    Messages::Json(attribute("ai.prompt").within(&["prompt"])),
    Messages::Json(attribute("gcp.vertex.agent.llm_request").within(&["contents"])),
    Messages::Numbered("llm.input_messages."),
    Messages::Numbered("gen_ai.prompt."),
    Messages::Events,
];
pub(crate) const OUTPUT: &[Messages] = &[
    Messages::Json(attribute("gen_ai.output.messages")),
    Messages::Json(in_event(DETAILS, "gen_ai.output.messages")),
    Messages::Json(attribute("gcp.vertex.agent.llm_response").within(&["content"])),
    Messages::Parts(in_event("gen_ai.choice", "message")),
    Messages::Parts(attribute("ai.response.text")),
    Messages::Parts(attribute("ai.response.object")),
    Messages::Parts(attribute("ai.response.toolCalls")),
    Messages::Numbered("llm.output_messages."),
    Messages::Numbered("gen_ai.completion."),
];

/// The members that hold a call within a part of a message, and those that hold its fields.
pub(crate) const PART_CALL: &[&str] = &["toolUse", "function_call"];
pub(crate) const PART_CALL_ID: &[&str] = &["id", "toolCallId", "toolUseId"];
pub(crate) const PART_CALL_NAME: &[&str] = &["name", "toolName"];
pub(crate) const PART_CALL_ARGUMENTS: &[&str] = &["arguments", "input", "args"];
/// The types of a part that is a tool's result, or the members that hold one.
pub(crate) const PART_RESULT: &[&str] =
    &["tool_call_response", "tool-result", "tool_result", "toolResult", "function_response"];
pub(crate) const PART_REASONING: &[&str] = &["reasoning", "thinking"];
