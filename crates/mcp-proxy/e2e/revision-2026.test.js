// The official client of the 2026 revision, through the proxy, to a server made with the same SDK.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { scratch } from "./scratch.js";

const SERVER = fileURLToPath(import.meta.resolve("./server-2026.js"));
const ANSWER = /** @type {const} */ ({ action: "accept", content: { region: "north" } });

/** @param {import("node:test").TestContext} t */
async function open(t) {
  const { behindProxy, bundles } = scratch(t);
  const tasks = new TasksClientExtension();
  const client = new Client(
    { name: "sdk-client", version: "2.0.0" },
    { capabilities: { elicitation: {}, sampling: {} }, extensions: [tasks], versionNegotiation: { mode: { pin: "2026-07-28" } } },
  );
  client.setRequestHandler("elicitation/create", () => ANSWER);
  client.setRequestHandler("sampling/createMessage", () => ({
    role: "assistant",
    model: "small-model",
    content: { type: "text", text: "It is faster." },
  }));
  const [command, ...args] = behindProxy([process.execPath, SERVER]);
  await client.connect(new StdioClientTransport({ command, args }));
  t.after(() => client.close());
  await client.listTools();

  /** The client also starts the server once just to ask for its revision, which makes an empty job. */
  async function close() {
    await client.close();
    const [bundle, ...others] = bundles().filter(({ data }) => data("tool.call").length > 0);
    assert.deepEqual(others, []);
    return bundle;
  }
  return { client, tasks, close };
}

test("a call that is sent again with answers is one call", async (t) => {
  const { client, close } = await open(t);
  await client.callTool({ name: "deploy" });

  const { data, rows } = await close();
  assert.deepEqual(rows("job.start", "agent", "server"), [["sdk-client", "releases"]]);
  assert.deepEqual(rows("tool.result", "name", "result"), [["deploy", "Deployed to north."]]);
  assert.deepEqual(rows("approval", "toolCallId"), rows("tool.call", "toolCallId"));
  assert.equal(data("approval")[0].answer.fields[0].value, "north");
  assert.deepEqual(rows("model.turn", "model", "excerpt"), [["small-model", "It is faster."]]);
});

test("tasks are followed to their ends", async (t) => {
  const { tasks, close } = await open(t);
  for (const name of ["build", "break", "linger"]) {
    const started = await tasks.callTool({ name });
    assert.ok(started.kind === "task");
    const { taskId } = started.task;
    if (name === "linger") await tasks.cancel(taskId);
    await tasks.waitFor(taskId, {
      onUpdate: ({ status }) => (status === "input_required" ? tasks.update(taskId, { region: ANSWER }) : undefined),
    });
  }

  const { rows } = await close();
  assert.deepEqual(rows("tool.result", "name", "isError", "error"), [
    ["build", false, null],
    ["break", true, "no compiler"],
    ["linger", null, "the server says that its task was cancelled"],
  ]);
  assert.deepEqual(rows("approval", "tool", "decision"), [["build", "accept"]]);
});
