// The site that `serve` gives a browser.

import assert from "node:assert/strict";
import { existsSync, mkdtempSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { assertTextStaysText, fill, inEachBrowser, press, textOf, textsOf, verdict } from "./browsers.js";
import { evidence, home, recorded, run, scriptOf } from "./kurahi.js";
import { otherSite, serve, setClockAhead, tlsProxy } from "./servers.js";

const start = (jobId, more) => ({
  type: "job.start",
  jobId,
  agent: "atlas",
  sessionKey: "agent:atlas:billing",
  ...more,
});
const call = (toolCallId, command) => [
  { type: "tool.call", toolCallId, name: "exec", args: { command } },
  { type: "tool.result", toolCallId, name: "exec", result: `ran ${command}` },
];
const words = '"quoted" '.repeat(800);
const end = { type: "job.end", status: "succeeded" };
// In the long job, `make N` is step 2N + 2.
const steps = [
  ...Array.from({ length: 60 }, (_, n) => [start(`old-${n}`, { sessionKey: "agent:atlas:old" }), end]),
  [start("long"), Array.from({ length: 500 }, (_, n) => call(`${n}`, `make ${n}`)), end],
  [start("wordy", { sessionKey: "agent:atlas:old" }), Array.from({ length: 199 }, (_, n) => call(`${n}`, words)), end],
  [start("child", { parentJobId: "long" }), call("1", "rm -rf build"), end],
].flat(3);
evidence("record", scriptOf(steps));
recorded("hostile");
const { token } = evidence("token", "create", "--scope", "admin");
const site = await serve();
after(site.stop);

const follow = (page, selector) => Promise.all([page.waitForNavigation(), page.click(selector)]).then(([it]) => it);
const submit = (page) => Promise.all([page.waitForNavigation(), press(page, "Enter")]);
const signOut = (page) => follow(page, ".bar button");
const isAskedToSignIn = async (page) => (await page.$("#sign-in")) !== null;

async function signIn(page, typed = token) {
  await fill(page, "#token", typed);
  await follow(page, "#sign-in button");
}

/** Waits until the step is open and in the window. */
const seesStep = (page, step) =>
  page.waitForFunction(
    (id) => {
      const { top } = document.querySelector(`details[open] > #${id}`)?.getBoundingClientRect() ?? {};
      return top > 0 && top < innerHeight;
    },
    {},
    `step-${step}`,
  );

/** The server sends a step open, so it can be seen before the script that hears keys has focused it. */
const hearsKeysAt = (page, step) => Promise.all([seesStep(page, step), page.waitForSelector(`#step-${step}:focus`)]);

/** Starts a server for one test, and gives its URL. */
async function during(context, starting) {
  const server = await starting;
  context.after(server.stop);
  return server.url;
}

inEachBrowser((browser) => {
  /** A tab at `url`, in a profile of its own, whose scripts must raise no error. */
  async function visit(context, url, settings) {
    const profile = await browser().createBrowserContext(settings);
    const page = await profile.newPage();
    const errors = [];
    page.on("pageerror", (error) => errors.push(error));
    context.after(() => profile.close().then(() => assert.deepEqual(errors, [])));
    await page.goto(url);
    return page;
  }

  async function signedIn(context, url, settings) {
    const page = await visit(context, url, settings);
    await signIn(page);
    return page;
  }

  test("a search leads to the step, and on to the parent, its children and the session", async (context) => {
    const page = await signedIn(context, site.url);
    assert.equal((await textsOf(page, "#jobs .job")).length, 50);
    await follow(page, "[rel=next]");
    assert.equal((await textsOf(page, "#jobs .job")).length, 14);

    await page.type("[name=text]", "RM -rf b");
    await submit(page);
    assert.equal(page.url(), `${site.url}/?text=RM+-rf+b`);
    assert.deepEqual(await textsOf(page, "#jobs .job"), ["child"]);
    await follow(page, ".matches a");
    await seesStep(page, 2);
    await follow(page, ".around [href='./long']");
    assert.equal(await verdict(page), evidence("verify", "long").verdict);
    await follow(page, ".around [href='./child']");
    await follow(page, ".around [href*=session]");
    assert.deepEqual(await textsOf(page, "#jobs .job"), ["long", "child"]);
  });

  test("a link to a step outlives a mistyped token and signing in, with or without its query", async (context) => {
    for (const link of ["?step=903#step-903", "#step-903", "?step=903"]) {
      const page = await visit(context, `${site.url}/evidence/long${link}`);
      await signIn(page, "mistyped");
      assert.match(await textOf(page, "[role=alert]"), /not valid/);
      await signIn(page);
      await seesStep(page, 903);
      assert.match(await textOf(page, "details[open]"), /ran make 450/);
    }
  });

  test("a link from another site opens its step, and asks for no token twice", async (context) => {
    const ticket = await during(context, otherSite(`${site.url}/evidence/long?step=902#step-902`));
    const page = await visit(context, ticket);
    await follow(page, "a");
    await signIn(page);
    await seesStep(page, 902);
    await page.goto(ticket);
    await follow(page, "a");
    await seesStep(page, 902);

    await page.goto(await during(context, otherSite(`${site.url}/api/jobs/long/evidence/bundle`)));
    assert.equal((await follow(page, "a")).status(), 403);
    await follow(page, "main a");
    assert.equal(await textOf(page, ".around .button"), "Download bundle");
  });

  test("an expired sign-in says so, and leads on to what was asked for", async (context) => {
    const page = await signedIn(context, `${site.url}/evidence/long`);
    setClockAhead(13);
    context.after(() => setClockAhead(0));
    await follow(page, "[rel=next]");
    assert.match(await textOf(page, "[role=alert]"), /sign-in has ended/);
    await signIn(page);
    assert.match(await textOf(page, ".pager b"), /^Page 2 of 3/);
  });

  test("two tabs both sign out, and neither can go back", async (context) => {
    const first = await signedIn(context, `${site.url}/evidence/child`);
    const second = await first.browserContext().newPage();
    await second.goto(site.url);
    for (const page of [second, first]) {
      await page.bringToFront();
      await signOut(page);
      assert.ok(await isAskedToSignIn(page));
    }
    await first.evaluate(() => history.back());
    await first.waitForSelector("#sign-in [name=job]");
    await signIn(first);
    assert.equal(await textOf(first, "h1 code"), "child");
  });

  test("behind a TLS proxy, one signs in, downloads a bundle and signs out", async (context) => {
    const [proxy, downloadPath] = [await during(context, tlsProxy(site.url)), mkdtempSync(join(home, "downloads-"))];
    const link = `${proxy}/evidence/long?step=2#step-2`;
    const page = await signedIn(context, link, { downloadBehavior: { policy: "allow", downloadPath } });
    await seesStep(page, 2);
    assert.equal(page.url(), link);
    const [{ secure, httpOnly }] = await page.browserContext().cookies();
    assert.ok(secure && httpOnly);

    await page.click(".around .button");
    const zip = join(downloadPath, "long.zip");
    for (let tries = 0; tries < 600 && !(existsSync(zip) && statSync(zip).size); tries++) await setTimeout(100);
    assert.equal(run("verify", zip).status, 0);

    // After a download, Firefox's driver loses track of that tab's navigations.
    const tab = await page.browserContext().newPage();
    await tab.goto(proxy);
    await signOut(tab);
    assert.ok(await isAskedToSignIn(tab));
    assert.equal(tab.url(), `${proxy}/`);
  });

  test("arrows move among the steps, and one Tab leaves them", async (context) => {
    const page = await signedIn(context, `${site.url}/evidence/long?step=2#step-2`);
    await hearsKeysAt(page, 2);
    await press(page, "Home", "ArrowDown", "Enter", "ArrowDown", "j", "Enter");
    assert.deepEqual(await textsOf(page, "details[open] h3 a"), ["Step 6", "Step 7"]);
    await press(page, "ArrowUp", "Tab");
    assert.equal(await textOf(page, ".pager :focus"), "Next");
    await follow(page, "#show-messages");
    assert.deepEqual(await textsOf(page, ".row .tag"), ["start"]);
  });

  test("a keyboard reaches a step whose details did not fit on its page", async (context) => {
    const page = await signedIn(context, `${site.url}/evidence/wordy?step=2#step-2`);
    await hearsKeysAt(page, 2);
    await press(page, "End", "Enter", "Tab");
    assert.equal(await textOf(page, ":focus"), "Show step 398 in full");
    await submit(page);
    await seesStep(page, 398);
    await page.goto(`${site.url}/evidence/wordy#step-399`);
    await seesStep(page, 399);
  });

  test("every page fits a phone, and recorded text stays text", async (context) => {
    const page = await signedIn(context, `${site.url}/evidence/hostile`);
    await assertTextStaysText(page);
    await page.setViewport({ width: 360, height: 740 });
    for (const path of ["/evidence/hostile?step=3", "/evidence/long", "/evidence/unknown", "/", "/?text=img+src"]) {
      await page.goto(site.url + path);
      assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 360, path);
    }
    assert.match(await textOf(page, ".matches"), /<img src=x onerror=alert\(1\)>/);
    assert.equal(await page.$("main img"), null);
  });
});
