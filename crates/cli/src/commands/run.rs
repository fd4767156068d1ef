use std::ffi::OsString;

use anyhow::Result;
use evidence_run::{Error, own_exporter};

use super::{program, record};
use crate::context::{Context, Outcome, usage_error};
use crate::output;

const NO_TRACE: &str = "\
The program must export its spans over OTLP/HTTP, and its framework must be told to make them.

Python, with the packages opentelemetry-sdk and opentelemetry-exporter-otlp-proto-http:
  from opentelemetry import trace
  from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
  from opentelemetry.sdk.trace import TracerProvider
  from opentelemetry.sdk.trace.export import BatchSpanProcessor
  provider = TracerProvider()
  provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
  trace.set_tracer_provider(provider)

Node, with the package @opentelemetry/sdk-node:
  import { NodeSDK } from '@opentelemetry/sdk-node';
  const sdk = new NodeSDK(); sdk.start();
  await sdk.shutdown(); // last, even after an error, or the final spans are lost
";
const NO_AGENT: &str = "\
Each framework has its own lines that turn on its spans.

pydantic-ai:
  Agent.instrument_all()

OpenAI Agents SDK, with the package openinference-instrumentation-openai-agents:
  from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
  OpenAIAgentsInstrumentor().instrument()

LangGraph, with the package openinference-instrumentation-langchain:
  from openinference.instrumentation.langchain import LangChainInstrumentor
  LangChainInstrumentor().instrument()

Vercel ai, with the package @ai-sdk/otel:
  import { OpenTelemetry } from '@ai-sdk/otel';
  import { registerTelemetry } from 'ai';
  registerTelemetry(new OpenTelemetry());

Google ADK and Strands need none.";

/// Run a program, and record its agents from their OpenTelemetry traces
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence run -- python agent.py
  kurahi evidence run --json -- node agent.mjs

The exit code is the program's. The recorded jobs are listed on standard error, or with --json on
standard output.")]
pub(crate) struct Args {
    /// Record even if the environment sends traces elsewhere. They then come here instead
    #[arg(long)]
    replace_exporter: bool,
    /// The program and its arguments
    #[arg(value_name = "COMMAND", last = true, required = true)]
    program: Vec<OsString>,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let command = program::command(&self.program)?;
        if let Some(variable) = own_exporter().filter(|_| !self.replace_exporter) {
            return Err(usage_error(&format!(
                "{variable} is set, so the program has an exporter of its own, which would get no traces; unset it, or give --replace-exporter"
            )));
        }
        let recorder = record::recorder(context)?;
        let is_enabled = recorder.settings().enabled;
        let ran = match evidence_run::run(recorder, command) {
            Err(error @ Error::Program(..)) => {
                context.report(&error.into());
                return Ok(Outcome::Exit(127));
            }
            ran => ran?,
        };
        for job in ran.jobs.iter().chain(&ran.other_changes) {
            let (value, text) = record::describe(job, &[]);
            if context.json { output::json(&value)? } else { output::aside(&text) }
        }
        if ran.jobs.is_empty() && is_enabled {
            let (what, help) = match ran.has_sent_traces {
                true => ("no span was an agent's", NO_AGENT.to_owned()),
                false => ("no trace came", format!("{NO_TRACE}\n{NO_AGENT}")),
            };
            let recorded = ran.other_changes.as_ref().map_or("nothing was", |_| "only files were");
            output::warn(format!("{recorded} recorded, because {what}"));
            output::aside(&help);
        }
        Ok(Outcome::Exit(ran.exit_code))
    }
}
