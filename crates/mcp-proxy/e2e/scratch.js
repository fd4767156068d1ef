// A scratch store behind the proxy, and the bundles that come of it. KURAHI is the binary.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { proxied } from "./connect.js";

const kurahi = process.env.KURAHI ?? assert.fail("set KURAHI to the path of the binary");

/** A scratch folder with `files`, and with the folders `project` and `home`.
 * @param {import("node:test").TestContext} t
 * @param {Record<string, string | Buffer>} files */
export function scratch(t, files = {}) {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "evidence-mcp-")));
  t.after(() => fs.rmSync(root, { recursive: true }));
  /** @type {(name: string) => string} */
  const at = (name) => join(root, name);
  for (const folder of ["project", "home"]) fs.mkdirSync(at(folder));
  for (const [name, contents] of Object.entries(files)) fs.writeFileSync(at(name), contents);

  /** @param {string[]} args */
  const evidence = (...args) =>
    JSON.parse(`${execFileSync(kurahi, ["evidence", ...args, "--json", "--home", at("home")], { stdio: "pipe" })}`);

  /** @type {(command: string[], flags?: string[]) => string[]} */
  const behindProxy = (command, flags = []) => proxied(kurahi, ["--home", at("home"), ...flags], command);

  /** Exports and verifies one job.
   * @param {string} jobId */
  function bundle(jobId) {
    const { manifest } = evidence("export", jobId, "--out", at(jobId));
    assert.equal(evidence("verify", at(jobId)).ok, true);
    /** @type {(name: string) => string} */
    const read = (name) => fs.readFileSync(at(`${jobId}/${name}`), "utf8");
    const events = read("events.jsonl").trim().split("\n").map((line) => JSON.parse(line));
    const names = Object.keys(manifest.files);
    /** @param {string} type */
    const data = (type) => events.filter((event) => event.type === type).map((event) => event.data);
    return {
      manifest,
      text: names.map(read).join("\n"),
      objects: names.filter((name) => name.startsWith("snapshots/objects/")).map(read).sort(),
      data,
      /** @type {(type: string, ...fields: string[]) => unknown[][]} */
      rows: (type, ...fields) => data(type).map((event) => fields.map((field) => event[field])),
    };
  }

  const bundles = () => fs.readdirSync(at("home/evidence")).map(bundle);
  return { at, behindProxy, bundles };
}
