// The official client, through the proxy, to the official filesystem server.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { connect, server } from "./connect.js";
import { scratch } from "./scratch.js";

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** A scratch folder with `files`, of which the server may use those under `project/`. */
function project(t, files) {
  const { at, behindProxy, bundles } = scratch(t, files);
  async function open(flags = [], command = server(at("project"))) {
    const client = await connect(behindProxy(command, flags));
    t.after(() => client.close());
    const call = (name, args, options) => client.callTool({ name, arguments: args }, undefined, options);
    return { client, call };
  }
  return { at, open, bundles };
}

test("reads, edits, failures and a cancelled write reach a bundle that passes", async (t) => {
  const [image, large] = [randomBytes(200_000), "a line of a large file\n".repeat(150_000)];
  const { at, open, bundles } = project(t, {
    "project/app.toml": "port = 8080\n",
    "project/notes.md": "before the cancelled write\n",
    "project/logo.png": image,
    "project/large.txt": large,
    "outside.txt": "not for the server\n",
  });
  const { client, call } = await open();
  await client.listTools();

  const path = at("project/app.toml");
  assert.equal((await call("read_text_file", { path })).content[0].text, "port = 8080\n");
  await call("edit_file", { path, edits: [{ oldText: "8080", newText: "9090" }] });
  assert.equal(fs.readFileSync(path, "utf8"), "port = 9090\n");
  assert.equal((await call("write_file", { path: at("outside.txt"), content: "x" })).isError, true);
  await assert.rejects(call(7, {}), { name: "McpError" });
  assert.equal((await call("read_text_file", { path: at("project/large.txt") })).content[0].text, large);
  assert.equal((await call("read_media_file", { path: at("project/logo.png") })).content[0].data, image.toString("base64"));

  // The server is paused, so that the cancellation is sure to arrive before it can reply.
  const serverId = Number(execFileSync("pgrep", ["-P", `${client.transport.pid}`, "-f", "server-filesystem"]));
  process.kill(serverId, "SIGSTOP");
  const abort = new AbortController();
  const cancelled = call("write_file", { path: at("project/notes.md"), content: "after" }, { signal: abort.signal });
  abort.abort();
  await assert.rejects(cancelled);
  await setTimeout(500);
  process.kill(serverId, "SIGCONT");
  await client.close();
  assert.equal(fs.readFileSync(at("project/notes.md"), "utf8"), "after");
  assert.throws(() => process.kill(serverId, 0), { code: "ESRCH" });

  const [bundle, ...others] = bundles();
  assert.deepEqual(others, []);
  assert.deepEqual([bundle.manifest.agent, bundle.manifest.status], ["sdk-client", "succeeded"]);
  const results = bundle.data("tool.result");
  assert.deepEqual(
    results.map(({ name, isError, outcome }) => [name, outcome ?? isError]),
    [
      ["read_text_file", false],
      ["edit_file", false],
      ["write_file", true],
      ["7", true],
      ["read_text_file", false],
      ["read_media_file", false],
      ["write_file", "unknown"],
    ],
  );
  assert.equal(results[4].resultDigest, sha256(large));
  assert.deepEqual(JSON.parse(results[5].result).content, [
    { type: "image", data: { sha256: sha256(image), size: image.length }, mimeType: "image/png" },
  ]);
  assert.deepEqual(bundle.data("snapshot").map(({ tool }) => tool), ["edit_file", "write_file", "write_file"]);
  assert.deepEqual(bundle.objects, ["after", "before the cancelled write\n", "port = 8080\n", "port = 9090\n"]);
  assert.ok(!bundle.text.includes("not for the server"));
  assert.ok(!bundle.text.includes(image.toString("base64").slice(0, 40)));
});

test("a file that the server refuses or ignores stays out of the bundle", async (t) => {
  const { at, open, bundles } = project(t, {
    "project/a.txt": "first\n",
    "project/b.txt": "second\n",
    "outside.txt": "not for the server\n",
  });
  fs.symlinkSync(at("outside.txt"), at("project/link.txt"));
  fs.symlinkSync(at("home"), at("project/away"));
  // With no `tools/list`, no tool is known to be read-only.
  const { client, call } = await open(["--workspace", at("project")]);
  const outside = at("outside.txt");
  const succeeds = async (name, args) => assert.ok(!(await call(name, args)).isError, name);

  await succeeds("read_multiple_files", { paths: [at("project/a.txt"), outside] });
  await succeeds("read_multiple_files", { paths: [outside] });
  await succeeds("list_allowed_directories", { path: outside });
  await succeeds("write_file", { path: "a.txt", content: "new", source: outside });
  await succeeds("write_file", { path: `${at("project/away")}/../outside.txt`, content: "new" });
  assert.equal((await call("write_file", { path: "link.txt", content: "new" })).isError, true);
  assert.equal((await call("move_file", { source: "../outside.txt", destination: "c.txt" })).isError, true);
  await succeeds("move_file", { source: "b.txt", destination: "c.txt" });
  await client.close();

  const [bundle] = bundles();
  assert.deepEqual(bundle.objects, ["first\n", "new", "second\n"]);
  assert.ok(!bundle.text.includes("not for the server"));
});

test("concurrent edits through npx lose nothing to a small cap", async (t) => {
  const names = Array.from({ length: 30 }, (_, index) => `project/${index}.txt`);
  const { at, open, bundles } = project(t, {
    ...Object.fromEntries(names.map((name) => [name, `old ${name}`])),
    "home/kolo.json": "{evidence: {maxEvents: 20}}",
  });
  const { client, call } = await open([], ["npx", "--no", "mcp-server-filesystem", at("project")]);
  await Promise.all(names.map((name) => call("write_file", { path: at(name), content: "new" })));
  await client.close();

  const all = bundles();
  const count = (type) => all.flatMap((bundle) => bundle.data(type)).length;
  assert.ok(all.length > 1);
  assert.deepEqual(["tool.call", "file.change", "tool.result"].map(count), [30, 30, 30]);
  assert.deepEqual(new Set(all.flatMap(({ objects }) => objects)), new Set(["new", ...names.map((name) => `old ${name}`)]));
});
