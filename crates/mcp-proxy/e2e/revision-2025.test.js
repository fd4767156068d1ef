// The official client of the 2025 revisions, through the proxy, to the official demonstration server.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { CreateMessageRequestSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { connect } from "./connect.js";
import { scratch } from "./scratch.js";

const SERVER = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-everything/dist/index.js"));

/** A client whose user gives these `answers` in turn.
 * @param {import("node:test").TestContext} t
 * @param {import("@modelcontextprotocol/sdk/types.js").ElicitResult[]} answers */
async function open(t, answers) {
  const { behindProxy, bundles } = scratch(t);
  const client = new Client({ name: "sdk-client", version: "1.0.0" }, { capabilities: { elicitation: {}, sampling: {} } });
  client.setRequestHandler(ElicitRequestSchema, () => answers.shift() ?? assert.fail("one question too many"));
  client.setRequestHandler(CreateMessageRequestSchema, () => ({
    role: "assistant",
    model: "small-model",
    content: { type: "text", text: "A short poem." },
  }));
  await connect(behindProxy([process.execPath, SERVER]), client);
  t.after(() => client.close());
  await client.listTools();
  return { client, bundles };
}

test("answers, sampling, structured results, resources and prompts are recorded", async (t) => {
  const { client, bundles } = await open(t, [{ action: "accept", content: { name: "ops" } }, { action: "decline" }]);
  const [asks, samples] = ["trigger-elicitation-request", "trigger-sampling-request"];
  await client.callTool({ name: asks, arguments: {} });
  await client.callTool({ name: asks, arguments: {} });
  await client.callTool({ name: samples, arguments: { prompt: "Write a poem." } });
  const weather = await client.callTool({ name: "get-structured-content", arguments: { location: "Chicago" } });
  const { resources } = await client.listResources();
  await client.readResource({ uri: resources[0].uri });
  await client.getPrompt({ name: "simple-prompt" });
  await client.close();

  const [{ data, rows }] = bundles();
  assert.deepEqual(rows("job.start", "server"), [[client.getServerVersion()?.name]]);
  assert.deepEqual(rows("job.end", "status"), [["succeeded"]]);
  const names = [asks, asks, samples, "get-structured-content", "resources/read", "prompts/get"];
  assert.deepEqual(rows("tool.result", "name", "isError"), names.map((name) => [name, false]));
  const ids = rows("tool.call", "toolCallId").flat();
  assert.deepEqual(rows("approval", "toolCallId", "decision"), [[ids[0], "accept"], [ids[1], "decline"]]);
  assert.equal(data("approval")[0].answer.fields[0].value, "ops");
  assert.deepEqual(rows("model.turn", "model", "excerpt"), [["small-model", "A short poem."]]);
  assert.deepEqual(data("tool.result")[3].rest.structuredContent, weather.structuredContent);
  assert.deepEqual(data("tool.call")[4].args, { uri: resources[0].uri });
});

test("a task that asks its user is one call with one result", async (t) => {
  const { client, bundles } = await open(t, [{ action: "accept", content: { interpretation: "snake" } }]);
  const call = { name: "simulate-research-query", arguments: { topic: "python", ambiguous: true } };
  for await (const message of client.experimental.tasks.callToolStream(call, undefined, { task: {} })) {
    assert.notEqual(message.type, "error");
  }
  await client.close();

  const [{ data, rows }] = bundles();
  assert.deepEqual(rows("tool.result", "name", "isError"), [[call.name, false]]);
  assert.match(data("tool.result")[0].result, /Research Report: python \(snake\)/);
  assert.deepEqual(rows("approval", "toolCallId"), rows("tool.call", "toolCallId"));
});
