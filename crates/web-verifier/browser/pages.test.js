// Opens the job page and the offline verifier in Chromium. `.ci/browser.sh` builds both and runs this.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { launch } from "./chromium.js";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const binary = process.env.KURAHI ?? join(root, "target/debug/kurahi");
const verifier = pathToFileURL(join(root, "target/web-verifier/verifier.html")).href;
const home = mkdtempSync(join(tmpdir(), "evidence-browser-"));
const options = { cwd: root, env: { ...process.env, KOLO_HOME: home }, encoding: "utf8" };
const [example, hostile] = ["example", "hostile"].map((name) => join(home, `${name}.zip`));
let browser;

function evidence(...args) {
  const { stdout, stderr, error } = spawnSync(binary, ["evidence", ...args, "--json"], options);
  assert.ok(stdout, error ?? stderr);
  return JSON.parse(stdout.split("\n")[0]);
}

const view = (zip) => pathToFileURL(evidence("view", zip, "--out", join(home, "page.html")).path).href;

/** Runs `use` on a page that must load nothing, break no policy and raise no error. */
async function withPage(url, use, settings = {}) {
  const page = await browser.newPage(settings);
  const incidents = [];
  page.on("request", (request) => request.url() === url || incidents.push(request.url()));
  page.on("console", (message) => incidents.push(message.text()));
  page.on("pageerror", (error) => incidents.push(error.message));
  page.on("dialog", (dialog) => incidents.push(dialog.message()) && dialog.dismiss());
  await page.goto(url);
  await use(page);
  await page.close();
  assert.deepEqual(incidents, []);
}

async function verdict(page) {
  return `${await page.textContent("#verdict .word")}: ${await page.textContent("#verdict .reason")}`;
}

async function assertTextStaysText(page) {
  const text = await page.textContent("main");
  assert.ok(text.includes("</script></pre></title><img src=x onerror=alert(1)>"));
  assert.ok(text.includes("\\u{202e}gnp.exe"));
  assert.doesNotMatch(text, /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/u);
  assert.equal(await page.locator("main :is(img, script, a:not([href^='#step-']))").count(), 0);
}

before(async () => {
  writeFileSync(join(home, "kolo.json"), "{evidence: {includePrompts: true, includeReasoning: true}}");
  evidence("record", "testdata/example-job.jsonl", "--out", example);
  evidence("record", "testdata/hostile-job.jsonl", "--out", hostile);
  browser = await launch();
});

after(async () => {
  await browser?.close();
  rmSync(home, { recursive: true });
});

test("the job page gives the verdict and signer, and its timeline leads to the steps", () =>
  withPage(view(example), async (page) => {
    const native = evidence("verify", example);
    assert.equal(await verdict(page), native.verdict);
    assert.equal(await page.textContent("#verdict code"), native.manifest.signer.keyId);
    await page.click("#timeline a.denial");
    assert.match(await page.textContent("details:target"), /only staging was asked for/);
    await page.click("label[for=show-trouble]");
    const trouble = await page.locator("details:visible .tag").allTextContents();
    // A script in a file has its snapshots read late, which the page cautions about.
    assert.deepEqual(trouble, ["snapshot", "failed", "denied", "failed"]);
  }));

test("the job page fits a phone, whatever was recorded", async () => {
  for (const zip of [example, hostile]) {
    const fits = async (page) => assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    await withPage(view(zip), fits, { viewport: { width: 360, height: 740 } });
  }
});

test("recorded text stays text in both pages", async () => {
  await withPage(view(hostile), assertTextStaysText);
  await withPage(verifier, async (page) => {
    await page.setInputFiles("#zip", hostile);
    await assertTextStaysText(page);
  });
});

test("the policy of both pages stops markup that gets in all the same", async () => {
  for (const url of [view(example), verifier]) {
    const page = await browser.newPage();
    await page.goto(url);
    await page.evaluate(() => {
      window.blocked = new Set();
      document.addEventListener("securitypolicyviolation", (event) => blocked.add(event.effectiveDirective));
      document.body.innerHTML = '<img src="missing.png" onerror="document.title = 1" style="color: red">';
    });
    await page.waitForFunction(() => blocked.size === 3);
    assert.deepEqual(await page.evaluate(() => [...blocked].sort()), ["img-src", "script-src-attr", "style-src-attr"]);
    await page.close();
  }
});

test("the served page opens after signing in", async (context) => {
  const { token } = evidence("token", "create", "--scope", "attach");
  const server = spawn(binary, ["evidence", "serve", "--listen", "127.0.0.1:0"], options);
  context.after(() => server.kill());
  const [origin] = await once(createInterface(server.stdout), "line");
  const url = new URL("/evidence/hostile", origin).href;
  const page = await browser.newPage();
  assert.equal((await page.goto(url)).status(), 401);
  await page.fill("input[name=token]", token);
  await page.click("button");
  assert.equal(await verdict(page), evidence("verify", "hostile").verdict);
  assert.equal(page.url(), url);
  await withPage(url, assertTextStaysText, { extraHTTPHeaders: { Authorization: `Bearer ${token}` } });
});

test("the offline page gives the native verdict on the whole conformance suite", () =>
  withPage(
    verifier,
    async (page) => {
      const suite = join(root, "testdata/conformance");
      const cases = Object.entries(JSON.parse(readFileSync(join(suite, "expected.json"))));
      assert.ok(cases.length > 0);
      for (const [name, { verdict: expected, trust = [] }] of cases) {
        const native = evidence("verify", join(suite, name), ...trust.flatMap((key) => ["--trust-key", key]));
        await page.fill("#keys", trust.join("\n"));
        await page.setInputFiles("#zip", join(suite, name));
        assert.equal(await verdict(page), native.verdict, name);
        assert.ok(native.verdict.startsWith(expected), name);
        assert.deepEqual(await page.locator(".findings li").allTextContents(), native.problems, name);
      }
    },
    { offline: true },
  ));

test("the offline page takes a dropped zip, and withdraws its verdict for a mistyped key", () =>
  withPage(verifier, async (page) => {
    const dataTransfer = await page.evaluateHandle(
      (bytes) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(bytes)], "job.zip"));
        return transfer;
      },
      Array.from(readFileSync(example)),
    );
    await page.dispatchEvent("#drop", "drop", { dataTransfer });
    assert.match(await verdict(page), /^PASS.*origin not checked/);

    const key = await page.textContent("#verdict code");
    await page.fill("#keys", key.slice(1));
    await page.getByText("line 1: expected one key id of 64 hex digits").waitFor();
    assert.equal(await page.locator("#verdict").count(), 0);
    await page.fill("#keys", ` ${key.toUpperCase()} `);
    assert.match(await verdict(page), /^PASS.*every signer is trusted/);
  }));

test("the offline page reads a trust file as the command does, chosen or pasted", () =>
  withPage(verifier, async (page) => {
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
    await page.setInputFiles("#zip", example);
    for (const [index, [contents, expected]] of cases.entries()) {
      const file = join(home, `keys-${index}.txt`);
      writeFileSync(file, contents);
      const native = spawnSync(binary, ["evidence", "verify", example, "--trust-file", file, "--json"], options);
      const agrees = async () => {
        if (native.stdout.includes('"verdict"')) {
          assert.equal(await verdict(page), JSON.parse(native.stdout).verdict);
          assert.ok((await verdict(page)).startsWith(expected), file);
        } else {
          assert.ok(native.stderr.includes(expected), native.stderr);
          await page.locator("#status", { hasText: expected }).waitFor();
          assert.equal(await page.locator("#verdict").count(), 0);
        }
      };
      await page.setInputFiles("#trust-file", file);
      await agrees();
      if (typeof contents !== "string") continue;
      await page.fill("#keys", contents);
      await agrees();
    }
  }));

test("the offline page gives each of many files a verdict, and passes them only if all pass", () =>
  withPage(verifier, async (page) => {
    const buffer = readFileSync(example);
    const file = (name, buffer) => ({ name, buffer, mimeType: "application/zip" });
    const sound = Array.from({ length: 29 }, (_, index) => file(`${index}.zip`, buffer));
    await page.setInputFiles("#zip", sound);
    assert.match(await page.textContent("#overall"), /^PASS: all 29 bundles passed; origin not checked/);

    const name = "<img src=x>.zip";
    await page.setInputFiles("#zip", [...sound, file(name, buffer.subarray(0, 999))]);
    assert.equal(await page.textContent("#overall"), "FAIL: 1 of 30 bundles failed");
    assert.deepEqual(await page.locator("#overview .tag").allTextContents(), ["FAIL", ...sound.map(() => "PASS")]);
    await page.getByRole("button", { name }).click();
    assert.match(await verdict(page), /^FAIL/);

    await page.fill("#keys", "ab".repeat(32));
    assert.equal(await page.textContent("#overall"), "FAIL: 30 of 30 bundles failed");
    await page.fill("#keys", "mistake");
    await page.getByText("Not verified.").waitFor();
    assert.equal(await page.locator("#overall, #verdict").count(), 0);
  }));
