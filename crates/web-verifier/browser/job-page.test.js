// The file that `view` writes.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import {
  assertPolicyHolds,
  assertTextStaysText,
  inEachBrowser,
  textOf,
  textsOf,
  verdict,
  withPage,
} from "./browsers.js";
import { evidence, recorded } from "./kurahi.js";

const [example, hostile] = ["example", "hostile"].map(recorded);
const view = (zip) => pathToFileURL(evidence("view", zip, "--out", `${zip}.html`).path).href;

inEachBrowser((browser) => {
  test("the job page gives the verdict and signer, and its timeline leads to the steps", () =>
    withPage(browser(), view(example), async (page) => {
      const native = evidence("verify", example);
      assert.equal(await verdict(page), native.verdict);
      assert.equal(await textOf(page, "#verdict code"), native.manifest.signer.keyId);
      await page.click("#timeline a.denial");
      assert.match(await textOf(page, "details:target"), /only staging was asked for/);
      await page.click("label[for=show-trouble]");
      // A script in a file has its snapshots read late, which the page cautions about.
      assert.deepEqual(await textsOf(page, "details .tag"), ["snapshot", "failed", "denied", "failed"]);
    }));

  test("the job page fits a phone, whatever was recorded", async () => {
    for (const zip of [example, hostile]) {
      const fits = async (page) => assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 360);
      await withPage(browser(), view(zip), fits, { width: 360, height: 740 });
    }
  });

  test("recorded text stays text", () => withPage(browser(), view(hostile), assertTextStaysText));

  test("the policy stops markup that gets in all the same", () => assertPolicyHolds(browser(), view(example)));
});
