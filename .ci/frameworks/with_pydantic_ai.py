"""Two pydantic-ai agents. With --die, the process is killed in the middle of a call."""

import os
import signal
import sys

from pydantic_ai import Agent
from pydantic_ai.exceptions import ToolFailed

from exporting import export_spans

provider = export_spans()
Agent.instrument_all()

triage = Agent("openai-responses:demo-model", name="triage")
billing = Agent("openai-responses:demo-model", name="billing")


@triage.tool_plain
async def ask_billing(question: str) -> str:
    return (await billing.run(question)).output


@billing.tool_plain
def lookup_order(order: int) -> str:
    return f"Order {order} is paid.\ndb_password={os.environ['DB_PASSWORD']}"


@billing.tool_plain
def notify(to: str) -> str:
    if "--die" in sys.argv:
        provider.force_flush()
        os.kill(os.getpid(), signal.SIGKILL)
    raise ToolFailed(f"no mail reaches {to}")


triage.run_sync("Check order 4711.")
