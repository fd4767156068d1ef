// The site that `serve` gives a browser.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { assertTextStaysText, fill, inEachBrowser, verdict } from "./browsers.js";
import { binary, evidence, options, recorded } from "./kurahi.js";

recorded("hostile");

inEachBrowser((browser) => {
  test("the served page opens after signing in", async (context) => {
    const { token } = evidence("token", "create", "--scope", "attach");
    const server = spawn(binary, ["evidence", "serve", "--listen", "127.0.0.1:0"], options);
    context.after(() => server.kill());
    const [origin] = await once(createInterface(server.stdout), "line");
    const url = new URL("/evidence/hostile", origin).href;
    const page = await browser().newPage();
    assert.equal((await page.goto(url)).status(), 401);
    await fill(page, "input[name=token]", token);
    await Promise.all([page.waitForNavigation(), page.click("button")]);
    assert.equal(await verdict(page), evidence("verify", "hostile").verdict);
    assert.equal(page.url(), url);
    await assertTextStaysText(page);
  });
});
