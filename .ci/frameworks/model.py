"""A stand-in for OpenAI's Responses API. It plays one script, and notes the tokens that it bills."""

import json
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

# Each agent's turns: a tool with its arguments, or a reply.
SCRIPT: dict[str, list[tuple[str, dict[str, Any]] | str]] = {
    "triage": [("ask_billing", {"question": "Is order 4711 paid?"}), "Billing says it is paid."],
    "billing": [("lookup_order", {"order": 4711}), ("notify", {"to": "ops"}), "It is paid."],
}


class Model(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        # For each agent and turn: the uncached input, cached input and output tokens.
        self.billed: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
        Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        tools = [tool["name"] for tool in request["tools"]]
        agent = "triage" if "ask_billing" in tools else "billing"
        step = SCRIPT[agent][len(self.billed[agent])]
        turn = 1 + sum(map(len, self.billed.values()))
        uncached, cached, output = 1000 + turn, 100 * (turn - 1), 10 * turn
        self.billed[agent].append((uncached, cached, output))
        item: dict[str, Any]
        if isinstance(step, str):
            text = {"type": "output_text", "text": step, "annotations": []}
            item = {"type": "message", "role": "assistant", "content": [text]}
        else:
            item = {"type": "function_call", "call_id": f"call_{step[0]}", "name": step[0]}
            item["arguments"] = json.dumps(step[1])
        return {
            "id": f"resp_{turn}",
            "object": "response",
            "created_at": 1,
            "model": request["model"],
            "status": "completed",
            "output": [{"id": f"item_{turn}", "status": "completed", **item}],
            "usage": {
                "input_tokens": uncached + cached,
                "input_tokens_details": {"cached_tokens": cached},
                "output_tokens": output,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": uncached + cached + output,
            },
        }


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(self.server.answer(request)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
