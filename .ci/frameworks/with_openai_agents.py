"""Two agents of the OpenAI Agents SDK."""

import os

from agents import Agent, Runner, function_tool, set_trace_processors
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

from exporting import export_spans

export_spans()
set_trace_processors([])  # The SDK would upload its traces to OpenAI.
OpenAIAgentsInstrumentor().instrument()


@function_tool
async def ask_billing(question: str) -> str:
    return str((await Runner.run(billing, question)).final_output)


@function_tool
def lookup_order(order: int) -> str:
    return f"Order {order} is paid.\ndb_password={os.environ['DB_PASSWORD']}"


# By default the SDK keeps an error's text out of its traces.
@function_tool(failure_error_function=lambda _, error: str(error))
def notify(to: str) -> str:
    raise ConnectionError(f"no mail reaches {to}")


triage = Agent(name="triage", model="demo-model", tools=[ask_billing])
billing = Agent(name="billing", model="demo-model", tools=[lookup_order, notify])
Runner.run_sync(triage, "Check order 4711.")
