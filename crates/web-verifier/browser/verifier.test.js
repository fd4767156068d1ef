// The offline verifier's page. `.ci/browser.sh` builds it and runs this.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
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
import { evidence, home, recorded, root, run } from "./kurahi.js";

const verifier = pathToFileURL(join(root, "target/web-verifier/verifier.html")).href;
const [example, hostile] = ["example", "hostile"].map(recorded);

const statusSays = (page, words) =>
  page.waitForFunction((words) => document.getElementById("status").textContent.includes(words), {}, words);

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
      const suite = join(root, "testdata/conformance");
      const cases = Object.entries(JSON.parse(readFileSync(join(suite, "expected.json"))));
      assert.ok(cases.length > 0);
      for (const [name, { verdict: expected, trust = [] }] of cases) {
        const native = evidence("verify", join(suite, name), ...trust.flatMap((key) => ["--trust-key", key]));
        await fill(page, "#keys", trust.join("\n"));
        await choose(page, "zip", join(suite, name));
        assert.equal(await verdict(page), native.verdict, name);
        assert.ok(native.verdict.startsWith(expected), name);
        assert.deepEqual(await textsOf(page, ".findings li"), native.problems, name);
      }
    }));

  test("the offline page takes a dropped zip, and withdraws its verdict for a mistyped key", () =>
    withPage(browser(), verifier, async (page) => {
      await page.evaluate(
        (bytes) => {
          const transfer = new DataTransfer();
          transfer.items.add(new File([new Uint8Array(bytes)], "job.zip"));
          const drop = Object.assign(new Event("drop", { bubbles: true }), { dataTransfer: transfer });
          document.getElementById("drop").dispatchEvent(drop);
        },
        Array.from(readFileSync(example)),
      );
      assert.match(await verdict(page), /^PASS.*origin not checked/);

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
        const file = join(home, `keys-${index}.txt`);
        writeFileSync(file, contents);
        const native = run("verify", example, "--trust-file", file);
        const agrees = async () => {
          if (native.stdout.includes('"verdict"')) {
            assert.equal(await verdict(page), JSON.parse(native.stdout).verdict);
            assert.ok((await verdict(page)).startsWith(expected), file);
          } else {
            assert.ok(native.stderr.includes(expected), native.stderr);
            await statusSays(page, expected);
            assert.equal(await page.$("#verdict"), null);
          }
        };
        await choose(page, "trust-file", file);
        await agrees();
        if (typeof contents !== "string") continue;
        await fill(page, "#keys", contents);
        await agrees();
      }
    }));

  test("the offline page gives each of many files a verdict, and passes them only if all pass", () =>
    withPage(browser(), verifier, async (page) => {
      const buffer = readFileSync(example);
      const file = (name, buffer) => {
        writeFileSync(join(home, name), buffer);
        return join(home, name);
      };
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
