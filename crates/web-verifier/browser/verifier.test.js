// The offline verifier's page. `.ci/browser.sh` builds it and runs this.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { inflateSync } from "node:zlib";
import {
  assertPolicyHolds,
  assertTextStaysText,
  choose,
  fill,
  inEachBrowser,
  textOf,
  textsOf,
  verdict,
  withPage,
} from "./browsers.js";
import { evidence, home, recorded, root, run, target } from "./kurahi.js";

const verifier = pathToFileURL(join(target, "web-verifier/verifier.html")).href;
const [example, hostile] = ["example", "hostile"].map(recorded);

const statusSays = (page, words) =>
  page.waitForFunction((words) => document.getElementById("status").textContent.includes(words), {}, words);

const suite = join(root, "testdata/conformance");
const casesIn = (folder) => Object.entries(JSON.parse(readFileSync(join(folder, "expected.json"))));
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** The command's last answer, which is about the whole pack or the policy. */
const concluded = (...args) =>
  JSON.parse(
    run("verify", ...args)
      .stdout.trim()
      .split("\n")
      .at(-1),
  );

function file(name, contents) {
  writeFileSync(join(home, name), contents);
  return join(home, name);
}

const drop = (page, id, ...paths) =>
  page.evaluate(
    (id, files) => {
      const transfer = new DataTransfer();
      for (const [name, bytes] of files) transfer.items.add(new File([new Uint8Array(bytes)], name));
      const event = Object.assign(new Event("drop", { bubbles: true }), { dataTransfer: transfer });
      document.getElementById(id).dispatchEvent(event);
    },
    id,
    paths.map((path) => [basename(path), Array.from(readFileSync(path))]),
  );

async function pagesInPrint(page) {
  const pdf = Buffer.from(await page.pdf({ format: "letter", margin: { top: "1cm", bottom: "1cm" } }));
  // Firefox compresses the objects that describe the pages.
  const plain = pdf.toString("latin1");
  const packed = [...plain.matchAll(/\/ObjStm\b.*?stream\r?\n(.*?)endstream/gs)];
  const unpacked = packed.map(([, bytes]) => inflateSync(Buffer.from(bytes, "latin1")).toString("latin1"));
  return [plain, ...unpacked].join().match(/\/Type\s*\/Page\b/g)?.length;
}

inEachBrowser((browser) => {
  test("recorded text stays text in the offline page", () =>
    withPage(browser(), verifier, async (page) => {
      await choose(page, "zip", hostile);
      await assertTextStaysText(page);
    }));

  test("the offline page's policy stops markup that gets in all the same", () =>
    assertPolicyHolds(browser(), verifier));

  test("the offline page gives the native verdict on the whole conformance suite", () =>
    withPage(browser(), verifier, async (page) => {
      const cases = casesIn(suite);
      assert.ok(cases.length > 0);
      for (const [name, { verdict: expected, trust = [] }] of cases) {
        const native = evidence("verify", join(suite, name), ...trust.flatMap((key) => ["--trust-key", key]));
        await fill(page, "#keys", trust.join("\n"));
        await choose(page, "zip", join(suite, name));
        assert.equal(await verdict(page), native.verdict, name);
        assert.ok(native.verdict.startsWith(expected), name);
        assert.equal(await textOf(page, "#overall"), native.verdict, name);
        assert.equal(await textOf(page, "[role=status]"), native.verdict, name);
        const withoutAdvice = (problems) => problems.map((problem) => problem.replace(/\. [A-Z].*/, ""));
        assert.deepEqual(withoutAdvice(await textsOf(page, ".findings li")), withoutAdvice(native.problems), name);
        const shown = (await textOf(page, "#sheet")) + (await textOf(page, "#result"));
        assert.doesNotMatch(
          shown,
          /kurahi evidence|raise the limit|(verify|or) the folder|own path|--no-manifest/,
          name,
        );
      }
    }));

  test("the offline page gives the native verdict on every pack of the suite", () =>
    withPage(browser(), verifier, async (page) => {
      const cases = casesIn(join(suite, "packs"));
      assert.ok(cases.length > 0);
      for (const [name, { verdict: expected, trust, checkpoints = [] }] of cases) {
        const pack = join(suite, "packs", name);
        const held = checkpoints.flatMap((text, index) => ["--checkpoint", file(`held-${index}.txt`, text)]);
        const native = concluded(pack, ...trust.flatMap((key) => ["--trust-key", key]), ...held);
        await fill(page, "#keys", trust.join("\n"));
        await fill(page, "#checkpoint", checkpoints.join(""));
        await choose(page, "zip", pack);
        assert.equal(await textOf(page, "#overall"), native.verdict, name);
        assert.ok(native.verdict.startsWith(expected), name);
        const problems = (await textsOf(page, ".findings li")).filter((line) => !line.startsWith("not checked"));
        assert.deepEqual(
          problems,
          native.problems.map((line) => line.replace(pack, name)),
          name,
        );
        assert.deepEqual(await textsOf(page, "#sheet pre"), native.checkpoint ? [native.checkpoint.trim()] : [], name);
      }
    }));

  test("a job that is opened from a pack keeps the pack's verdict on it", () =>
    withPage(browser(), verifier, async (page) => {
      for (const name of ["honest.zip", "job-replaced-by-the-signer.zip"]) {
        await choose(page, "zip", join(suite, "packs", name));
        const word = await textOf(page, "#overview .tag");
        assert.equal(word, name === "honest.zip" ? "PASS" : "FAIL");
        await page.click("#overview button");
        assert.equal(await textOf(page, "#verdict .word"), word);
        assert.ok(await page.$("#result #timeline"));
      }
    }));

  test("files that are dropped together each go to their own field", () =>
    withPage(browser(), verifier, async (page) => {
      const { trust, checkpoints } = Object.fromEntries(casesIn(join(suite, "packs")))["honest.zip"];
      const pack = join(suite, "packs/honest.zip");
      const [keys, held, policy] = [
        file("a", trust.join("\r\n")),
        file("b", checkpoints[0]),
        file("c", "{complete: true}"),
      ];
      await drop(page, "drop", policy, pack, held, keys);
      const native = concluded(pack, "--trust-file", keys, "--checkpoint", held, "--policy", policy);
      assert.equal(await textOf(page, "#overall"), native.verdict);
      assert.match(await textOf(page, "#record"), /^PASS.*joins your last pack with no hole; every signer is trusted/);

      await drop(page, "drop", file("misspelt.json5", "{rule: []}"));
      await statusSays(page, "The policy cannot be used");

      await drop(page, "keys", file("mistyped.txt", trust[0].slice(1)));
      await statusSays(page, "The trust file cannot be used: line 1");
      assert.equal(await page.$("#overall"), null);
    }));

  test("the offline page holds jobs against a policy as the command does", () =>
    withPage(browser(), verifier, async (page) => {
      await choose(page, "zip", example, hostile);
      for (const [rules, word] of [
        ["{tool: 'exec', args: 'deploy .*production', needs: 'approval'}", "PASS"],
        ["{file: 'billing/**', needs: 'approval'}, {tool: '*', never: true}", "FAIL"],
      ]) {
        const policy = `{rules: [${rules}]}`;
        const native = concluded(example, hostile, "--policy", file("policy.json5", policy));
        await fill(page, "#policy", policy);
        assert.equal(await textOf(page, "#overall"), native.verdict);
        assert.ok(native.verdict.startsWith(word), native.verdict);
        const findings = (await textsOf(page, ".breaches li")).map((line) => line.replace(/^[A-Z]+ /, ""));
        assert.deepEqual(findings, native.problems);
        assert.equal(await page.$("#sheet img"), null);
      }
      await fill(page, "#policy", "{rule: []}");
      await statusSays(page, "The policy cannot be used: rule: unknown field");
      assert.equal(await page.$("#overall"), null);
    }));

  test("the offline page confirms a prompt in the job that has it", () =>
    withPage(browser(), verifier, async (page) => {
      const { prompt } = JSON.parse(readFileSync(join(root, "testdata/example-job.jsonl"), "utf8").split("\n")[0]);
      await choose(page, "zip", hostile, example);
      await fill(page, "#prompt", prompt);
      assert.match(await textOf(page, "#overall"), /^PASS: the text matches in 1 verified job/);
      const { jobId } = evidence("verify", example).manifest;
      assert.deepEqual(await textsOf(page, ".matches li"), [`job ${jobId}, event 1, the prompt: byte for byte`]);
      await drop(page, "prompt", file("prompt.txt", prompt.replace("30", "31")));
      assert.match(await textOf(page, "#overall"), /^FAIL: the text matches nothing/);
      await fill(page, "#prompt", prompt);
      await fill(page, "#keys", "ab".repeat(32));
      assert.match(await textOf(page, "#overall"), /^FAIL/);
      assert.deepEqual(await textsOf(page, ".matches li"), []);
    }));

  test("the result names its file, digest, keys and time, and prints on one page however long", () =>
    withPage(browser(), verifier, async (page) => {
      const { keyId } = evidence("key", "show");
      await fill(page, "#keys", [keyId, ..."abcdef"].map((start) => start.padEnd(64, start)).join("\n"));
      await choose(page, "zip", example);
      await verdict(page);
      const sheet = await textOf(page, "#sheet");
      assert.ok(sheet.includes(`example.zip, SHA-256 ${sha256(readFileSync(example))}`), sheet);
      assert.deepEqual(await textsOf(page, ".signers li"), [keyId]);
      assert.match(sheet, /Checked at\d{4}-\d\d-\d\dT/);
      assert.equal(await pagesInPrint(page), 1);

      const all = ["fail", "packs"].flatMap((folder) =>
        readdirSync(join(suite, folder)).map((it) => join(suite, folder, it)),
      );
      await fill(page, "#policy", "{complete: true, keptDays: 9, rules: [{tool: '*', never: true}]}");
      await fill(page, "#prompt", "A prompt");
      await choose(page, "zip", example, hostile, ...all);
      const digests = [example, hostile, ...all].map((path) => `${sha256(readFileSync(path))}\n`).sort();
      assert.equal(await textOf(page, "#digests code"), sha256(digests.join("")));
      assert.equal(await pagesInPrint(page), 1);
    }));

  test("the offline page takes a dropped zip, and withdraws its verdict for a mistyped key", () =>
    withPage(browser(), verifier, async (page) => {
      await drop(page, "drop", example);
      assert.match(await verdict(page), /^PASS.*origin not checked/);
      assert.ok(await page.$("#overall.caution"));

      const key = await textOf(page, "#verdict code");
      await fill(page, "#keys", key.slice(1));
      await statusSays(page, "line 1: expected one key id of 64 hex digits");
      assert.equal(await page.$("#verdict"), null);
      await fill(page, "#keys", ` ${key.toUpperCase()} `);
      assert.match(await verdict(page), /^PASS.*every signer is trusted/);
    }));

  test("the offline page reads a trust file as the command does, chosen or pasted", () =>
    withPage(browser(), verifier, async (page) => {
      const { keyId, publicKey } = evidence("key", "show");
      const other = "ab".repeat(32);
      const cases = [
        [`${other}\n# ${keyId}\n`, "FAIL"],
        [`${other} #${keyId}`, "FAIL"],
        [`\ufeff# Production\r\n\r\n${keyId} key=${publicKey} # gateway, one\r\n`, "PASS"],
        [`${keyId} ends=2020-01-01`, "FAIL"],
        [`# ${keyId}`, "it names no key"],
        [`\n${other}, ${keyId}`, "line 2: expected one key id"],
        [`${keyId} ends=soon`, "line 1: `ends=`"],
        [Buffer.from(`\ufeff${keyId}`, "utf16le"), "it is not UTF-8"],
        [Buffer.alloc(0), "it names no key"],
      ];
      await choose(page, "zip", example);
      for (const [index, [contents, expected]] of cases.entries()) {
        const keys = file(`keys-${index}.txt`, contents);
        const native = run("verify", example, "--trust-file", keys);
        const agrees = async () => {
          if (native.stdout.includes('"verdict"')) {
            assert.equal(await verdict(page), JSON.parse(native.stdout).verdict);
            assert.ok((await verdict(page)).startsWith(expected), keys);
          } else {
            assert.ok(native.stderr.includes(expected), native.stderr);
            await statusSays(page, expected);
            assert.equal(await page.$("#verdict"), null);
          }
        };
        await choose(page, "trust-file", keys);
        await agrees();
        if (typeof contents !== "string") continue;
        await fill(page, "#keys", contents);
        await agrees();
      }
    }));

  test("the offline page gives each of many files a verdict, and passes them only if all pass", () =>
    withPage(browser(), verifier, async (page) => {
      const buffer = readFileSync(example);
      const sound = Array.from({ length: 29 }, (_, index) => file(`${index}.zip`, buffer));
      await choose(page, "zip", ...sound);
      assert.match(await textOf(page, "#overall"), /^PASS: all 29 bundles passed; origin not checked/);

      const name = "<img src=x>.zip";
      await choose(page, "zip", ...sound, file(name, buffer.subarray(0, 999)));
      assert.equal(await textOf(page, "#overall"), "FAIL: 1 of 30 bundles failed");
      assert.deepEqual(await textsOf(page, "#overview .tag"), ["FAIL", ...sound.map(() => "PASS")]);
      assert.equal(await textOf(page, "#overview button"), name);
      await page.click("#overview button");
      assert.match(await verdict(page), /^FAIL/);

      await fill(page, "#keys", "ab".repeat(32));
      assert.equal(await textOf(page, "#overall"), "FAIL: 30 of 30 bundles failed");
      await fill(page, "#keys", "mistake");
      await statusSays(page, "Not verified.");
      assert.equal(await page.$("#overall, #verdict"), null);
    }));
});
