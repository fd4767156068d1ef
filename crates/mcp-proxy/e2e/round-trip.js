// Times calls to the filesystem server with and without the proxy. `cargo xtask bench mcp` runs it.
// Usage: node round-trip.js KURAHI SCRATCH. It prints one line of JSON for each kind of call.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect, proxied, server } from "./connect.js";

const [kurahi, scratch] = process.argv.slice(2);
const folder = join(scratch, "files");
mkdirSync(folder);

/** @type {(bytes: number) => string} */
function source(bytes) {
  let text = "";
  for (let line = 0; text.length < bytes; line++) {
    text += `    total_${line} = lookup(config, "item-${line % 97}") + ${line % 13}\n`;
  }
  return text;
}

/** @type {(name: string, contents: string | Buffer) => string} */
function file(name, contents) {
  writeFileSync(join(folder, name), contents);
  return join(folder, name);
}

/** @typedef {(round: number) => {name: string, arguments: Record<string, string>}} Call */

/** @type {(name: string, path: string) => Call} */
const read = (name, path) => () => ({ name, arguments: { path } });

/** Each write has new contents, so that each has a snapshot to store.
 * @type {(path: string, text: string) => Call} */
const write = (path, text) => (round) => ({ name: "write_file", arguments: { path, content: round + text } });

/** @type {[string, number, Call][]} */
const CASES = [
  ["read 1 kB", 1500, read("read_text_file", file("small.py", source(1e3)))],
  ["read 50 kB", 500, read("read_text_file", file("medium.py", source(5e4)))],
  ["read 4 MB", 15, read("read_text_file", file("large.py", source(4e6)))],
  ["read an image of 3 MB", 15, read("read_media_file", file("image.png", randomBytes(3e6)))],
  ["write 1 kB", 500, write(file("small.out", ""), source(1e3))],
  ["write 2 MB", 25, write(file("medium.out", ""), source(2e6))],
  ["write 4 MB", 15, write(file("large.out", ""), source(4e6))],
];

const clients = [
  await connect(server(folder)),
  await connect(proxied(kurahi, ["--home", join(scratch, "home")], server(folder))),
];
await Promise.all(clients.map((client) => client.listTools()));

let calls = 0;
for (const [what, rounds, call] of CASES) {
  /** @type {number[][]} */
  const times = [[], []];
  // Short runs in turn: a change in the machine's load reaches both sides alike, and within a run
  // a call waits for whatever the proxy still has to record of the one before.
  for (let round = 0; round < rounds * 2; round++) {
    const side = Math.floor(round / 5) % 2;
    const request = call(calls++);
    const start = performance.now();
    const result = await clients[side].callTool(request);
    times[side].push((performance.now() - start) / 1000);
    assert.ok(!result.isError, what);
  }
  console.log(JSON.stringify({ what, direct: times[0], proxied: times[1] }));
}
const start = performance.now();
await clients[1].close();
console.log(JSON.stringify({ what: `close and sign after ${calls / 2} calls`, proxied: [(performance.now() - start) / 1000] }));
await clients[0].close();
