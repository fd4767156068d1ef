"""Records an agent's prompt and model turns, which an MCP proxy cannot see."""

import json
import subprocess
from collections.abc import Iterator

Step = dict[str, object]


def run_agent(prompt: str) -> Iterator[Step]:
    """Stands for your agent's loop. Yield each step as it happens."""
    session = "agent:atlas:ticket-42"  # The same as the proxy's --session.
    yield {"type": "job.start", "agent": "atlas", "sessionKey": session, "prompt": prompt}
    yield {"type": "model.turn", "text": "It is 8080.", "usage": {"input": 900, "output": 6}}
    yield {"type": "job.end", "status": "succeeded"}


command = ["kurahi", "evidence", "record"]
with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as recorder:
    for step in run_agent("Which port is used?"):
        print(json.dumps(step), file=recorder.stdin, flush=True)
raise SystemExit(recorder.returncode)
