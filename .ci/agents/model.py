"""A stand-in model that speaks the three providers' protocols and follows a script."""

import json
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


@dataclass
class Call:
    tool: str
    args: Json | str
    namespace: str | None = None


@dataclass
class Reply:
    text: str
    calls: list[Call] = field(default_factory=list)


@dataclass
class Usage:
    """Its names are those in the JSON of `show`."""

    input: int
    cacheRead: int
    cacheWrite: int
    output: int


# A reply may depend on the request, as when it names an id that the agent made up.
Script = list[Reply | Callable[[str], Reply]]


def anthropic(reply: Reply, usage: Usage, number: int) -> Iterator[Json]:
    counts = {
        "input_tokens": usage.input,
        "cache_read_input_tokens": usage.cacheRead,
        "cache_creation_input_tokens": usage.cacheWrite,
        "output_tokens": 1,
    }
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": []}
    yield {
        "type": "message_start",
        "message": message | {"model": "claude-sonnet-4-6", "usage": counts},
    }
    blocks: list[tuple[Json, Json]] = [
        ({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})
    ]
    for place, call in enumerate(reply.calls):
        start = {"type": "tool_use", "id": f"call_{number}_{place}", "name": call.tool, "input": {}}
        blocks.append((start, {"type": "input_json_delta", "partial_json": json.dumps(call.args)}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if reply.calls else "end_turn"},
        "usage": {"output_tokens": usage.output},
    }
    yield {"type": "message_stop"}


def openai(reply: Reply, usage: Usage, number: int) -> Iterator[Json]:
    yield {"type": "response.created", "response": {"id": f"resp_{number}"}}
    content = [{"type": "output_text", "text": reply.text}]
    items: list[Json] = [{"type": "message", "role": "assistant", "content": content}]
    for place, call in enumerate(reply.calls):
        item: Json = {"call_id": f"call_{number}_{place}", "name": call.tool}
        if isinstance(call.args, str):
            item |= {"type": "custom_tool_call", "input": call.args}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(call.args)}
        items.append(item | ({"namespace": call.namespace} if call.namespace else {}))
    for item in items:
        yield {"type": "response.output_item.done", "item": item}
    sent = usage.input + usage.cacheRead
    counts = {
        "input_tokens": sent,
        "input_tokens_details": {"cached_tokens": usage.cacheRead},
        "output_tokens": usage.output,
        "total_tokens": sent + usage.output,
    }
    yield {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": counts}}


def google(reply: Reply, usage: Usage, _number: int) -> Iterator[Json]:
    calls = [{"functionCall": {"name": call.tool, "args": call.args}} for call in reply.calls]
    content = {"role": "model", "parts": [{"text": reply.text}, *calls]}
    sent = usage.input + usage.cacheRead
    yield {
        "candidates": [{"content": content, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": sent,
            "cachedContentTokenCount": usage.cacheRead,
            "candidatesTokenCount": usage.output,
            "totalTokenCount": sent + usage.output,
        },
    }


PROTOCOLS = {"/v1/messages": anthropic, "/v1/responses": openai, ":streamGenerateContent": google}


class Model(ThreadingHTTPServer):
    """Answers each conversation from the script of its last prompt, and keeps what it charged."""

    def __init__(self, scripts: dict[str, Script]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.scripts = scripts
        self.charged: dict[str, list[Usage]] = {prompt: [] for prompt in scripts}
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, request: Json, writes_cache: bool) -> tuple[Reply, Usage, int]:
        turns = request.get("messages") or request.get("input") or request["contents"]
        said = "".join(json.dumps(turn) for turn in turns if turn.get("role") == "user")
        prompt = max(self.scripts, key=said.rfind)
        with self.lock:
            number = 1 + sum(map(len, self.charged.values()))
            usage = Usage(100 + number, 3000 + 7 * number, 200 * writes_cache, 20 + number)
            reply = self.scripts[prompt][len(self.charged[prompt])]
            self.charged[prompt].append(usage)
        return reply if isinstance(reply, Reply) else reply(json.dumps(turns)), usage, number


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        path = self.path.partition("?")[0]
        protocol = next((it for end, it in PROTOCOLS.items() if path.endswith(end)), None)
        if protocol is None:
            return self.send_error(404)
        events = protocol(*self.server.answer(json.loads(body), protocol is anthropic))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass
