// The command, on a state folder that lasts for one file of tests.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../../..", import.meta.url));
export const target = resolve(root, process.env.CARGO_TARGET_DIR ?? "target");
export const binary = process.env.KURAHI ?? join(target, "debug/kurahi");
export const home = mkdtempSync(join(tmpdir(), "evidence-browser-"));
export const options = { cwd: root, env: { ...process.env, KOLO_HOME: home } };

process.on("exit", () => rmSync(home, { recursive: true }));
writeFileSync(join(home, "kolo.json"), "{evidence: {includePrompts: true, includeReasoning: true}}");

/**
 * Runs `kurahi evidence … --json`.
 * @type {(...args: string[]) => import("node:child_process").SpawnSyncReturns<string>}
 */
export const run = (...args) => spawnSync(binary, ["evidence", ...args, "--json"], { ...options, encoding: "utf8" });

/**
 * The first answer of such a run.
 * @type {(...args: string[]) => any}
 */
export function evidence(...args) {
  const { stdout, stderr, error } = run(...args);
  assert.ok(stdout, error ?? stderr);
  return JSON.parse(stdout.split("\n")[0]);
}

/**
 * Records `testdata/NAME-job.jsonl`, and gives the path of its zip.
 * @type {(name: string) => string}
 */
export function recorded(name) {
  const zip = join(home, `${name}.zip`);
  evidence("record", `testdata/${name}-job.jsonl`, "--out", zip);
  return zip;
}

/**
 * Writes a job script, and gives its path.
 * @type {(steps: object[]) => string}
 */
export function scriptOf(steps) {
  const path = join(home, "script.jsonl");
  writeFileSync(path, steps.map((step) => `${JSON.stringify(step)}\n`).join(""));
  return path;
}
