// The file that `view` writes.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import {
  assertPolicyHolds,
  assertTextStaysText,
  inEachBrowser,
  press,
  textOf,
  textsOf,
  verdict,
  withPage,
} from "./browsers.js";
import { evidence, recorded, scriptOf } from "./kurahi.js";

const [example, hostile] = ["example", "hostile"].map(recorded);
const script = scriptOf([
  { type: "job.start", agent: "atlas" },
  ...Array.from({ length: 30 }, () => ({ type: "user.turn", text: "go on" })),
  ...Array.from({ length: 30 }, (_, n) => ({ type: "tool.call", toolCallId: `${n}`, name: "exec" })),
  { type: "job.end", status: "succeeded" },
]);
const long = `${script}.zip`;
evidence("record", script, "--out", long);
const view = (zip, ...more) => pathToFileURL(evidence("view", zip, "--out", `${zip}.html`, ...more).path).href;

inEachBrowser((browser) => {
  test("the job page gives the verdict and signer, and its timeline opens the steps", () =>
    withPage(browser(), view(example), async (page) => {
      const native = evidence("verify", example);
      assert.equal(await verdict(page), native.verdict);
      assert.equal(await textOf(page, "#verdict code"), native.manifest.signer.keyId);
      await page.click("#timeline a.denial");
      assert.match(await textOf(page, "details[open]"), /only staging was asked for/);
    }));

  test("a link to a result opens the row that it shares with its call", () =>
    withPage(browser(), `${view(example)}#step-5`, async (page) => {
      await page.waitForSelector("details[open]");
      assert.deepEqual(await textsOf(page, "details[open] h3"), ["Step 3, the call", "Step 5, its result"]);
    }));

  test("each filter shows as many rows as it says, also after a link to another row", () =>
    withPage(browser(), `${view(example)}#step-2`, async (page) => {
      for (const filter of ["all", "messages", "tools", "decisions", "trouble"]) {
        await page.click(`#show-${filter}`);
        assert.equal(`${(await textsOf(page, ".row")).length}`, await textOf(page, `#show-${filter} b`), filter);
      }
      // A script in a file has its snapshots read late, which the page cautions about.
      assert.deepEqual(await textsOf(page, ".row .tag"), ["snapshot", "failed", "failed", "denied"]);
      await page.click("#timeline a.routine");
      assert.equal((await textsOf(page, "details[open]:has(:target)")).length, 1);
    }));

  test("a keyboard opens a step, and gets past the others", () =>
    withPage(browser(), view(example), async (page) => {
      await page.focus("#show-trouble");
      await press(page, "Tab", "Tab", "Enter");
      assert.deepEqual(await textsOf(page, "details[open] h3"), ["Step 1"]);
      await page.focus("#show-trouble");
      await press(page, "Tab", "Enter", "Tab");
      assert.ok(await page.$("#files :focus"));
    }));

  test("under a filter too, a keyboard can leave a long list from its middle", () =>
    withPage(browser(), `${view(long)}#show-tools`, async (page) => {
      // The first group has only messages.
      assert.deepEqual(await textsOf(page, ".list .skip"), ["Skip the steps", "Skip the steps"]);
      await page.focus(".group:nth-child(2) > :last-child summary");
      await press(page, "Tab", "Enter");
      assert.equal(new URL(await page.evaluate(() => location.href)).hash, "#after-steps");
    }));

  test("a PASS looks like a full one only if its signer is trusted", async () => {
    const colours = new Set();
    for (const trust of [[], ["--trust-key", evidence("key", "show").keyId]]) {
      await withPage(browser(), view(example, ...trust), async (page) => {
        colours.add(await page.$eval(".word", (word) => getComputedStyle(word).backgroundColor));
      });
    }
    assert.equal(colours.size, 2);
  });

  test("the job page fits a phone, whatever was recorded", async () => {
    for (const zip of [example, hostile]) {
      const fits = async (page) => assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 360);
      await withPage(browser(), view(zip), fits, { width: 360, height: 740 });
    }
  });

  test("recorded text stays text", () => withPage(browser(), view(hostile), assertTextStaysText));

  test("the policy stops markup that gets in all the same", () => assertPolicyHolds(browser(), view(example)));
});
