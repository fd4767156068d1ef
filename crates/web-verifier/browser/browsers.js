// The browsers that every page is tested in, and the few things that tests do with a page.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, before, describe } from "node:test";
import puppeteer from "puppeteer-core";

/** @import { Browser, LaunchOptions, Page, Viewport } from "puppeteer-core" */
/** @typedef {"chromium" | "firefox"} Name */

/** @type {(names: string) => string} */
const onPath = (names) => execFileSync("sh", ["-c", `which ${names} | head -1`], { encoding: "utf8" }).trim();

/**
 * Neither browser looks up a name, so both reach nothing but loopback.
 * @type {Record<Name, () => LaunchOptions>}
 */
const OPTIONS = {
  chromium: () => ({
    executablePath: process.env.CHROMIUM ?? onPath("chromium"),
    args: [
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
      // As root, Chromium does not start with its sandbox.
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    ],
  }),
  firefox: () => ({
    browser: "firefox",
    executablePath: process.env.FIREFOX ?? onPath("firefox-esr firefox"),
    // The panel that opens after a download would take the keys that later tests press.
    extraPrefsFirefox: { "network.dns.disabled": true, "browser.download.alwaysOpenPanel": false },
  }),
};

/**
 * Starts the program that CHROMIUM or FIREFOX names, else the one on the PATH. It accepts the
 * certificates that tests make.
 * @type {(name: Name) => Promise<Browser>}
 */
export const launch = (name) =>
  puppeteer.launch({
    ...OPTIONS[name](),
    acceptInsecureCerts: true,
    defaultViewport: { width: 1200, height: 900 },
    timeout: 120_000,
  });

/**
 * Declares the same tests once for each browser, or for those that BROWSERS lists.
 * @param {(browser: () => Browser, name: Name) => void} declare
 * @returns {void}
 */
export function inEachBrowser(declare) {
  for (const name of /** @type {Name[]} */ (process.env.BROWSERS?.split(",") ?? Object.keys(OPTIONS))) {
    describe(name, () => {
      /** @type {Browser} */
      let browser;
      before(async () => {
        browser = await launch(name);
      });
      after(() => browser?.close());
      declare(() => browser, name);
    });
  }
}

/**
 * Runs `use` on a page that must load nothing, break no policy and raise no error.
 * @type {(browser: Browser, url: string, use: (page: Page) => Promise<void>, viewport?: Viewport) => Promise<void>}
 */
export async function withPage(browser, url, use, viewport) {
  const page = await browser.newPage();
  /** @type {string[]} */
  const incidents = [];
  const [file] = url.split("#");
  /** @type {(asked: string) => boolean} Firefox reports a font of its own controls. */
  const isExpected = (asked) => asked.split("#")[0] === file || asked.startsWith("data:font/");
  page.on("request", (request) => isExpected(request.url()) || incidents.push(request.url()));
  page.on("console", (message) => incidents.push(message.text()));
  page.on("pageerror", (error) => incidents.push(`${error}`));
  page.on("dialog", (dialog) => incidents.push(dialog.message()) && dialog.dismiss());
  try {
    if (viewport) await page.setViewport(viewport);
    await page.goto(url);
    await use(page);
  } finally {
    await page.close();
  }
  assert.deepEqual(incidents, []);
}

/**
 * The text of the first element that matches, once there is one.
 * @type {(page: Page, selector: string) => Promise<string>}
 */
export async function textOf(page, selector) {
  await page.waitForSelector(selector);
  return page.$eval(selector, (element) => element.textContent ?? "");
}

/**
 * The texts of the matching elements that are on show now.
 * @type {(page: Page, selector: string) => Promise<string[]>}
 */
export const textsOf = (page, selector) =>
  page.$$eval(selector, (all) => all.filter((it) => it.checkVisibility()).map((it) => it.textContent ?? ""));

/**
 * Replaces a field's text in one go, as pasting does.
 * @type {(page: Page, selector: string, text: string) => Promise<void>}
 */
export const fill = (page, selector, text) =>
  page.$eval(
    selector,
    (field, value) => {
      Object.assign(field, { value }).dispatchEvent(new Event("input", { bubbles: true }));
    },
    text,
  );

/** @type {(page: Page, ...keys: import("puppeteer-core").KeyInput[]) => Promise<void>} */
export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/**
 * Chooses files in a file field.
 * @type {(page: Page, id: string, ...paths: string[]) => Promise<void>}
 */
export async function choose(page, id, ...paths) {
  const field = await page.waitForSelector(`input#${id}`);
  await (await field?.toElement("input"))?.uploadFile(...paths);
}

/**
 * The verdict line of a job page.
 * @type {(page: Page) => Promise<string>}
 */
export const verdict = async (page) =>
  `${await textOf(page, "#verdict .word")}: ${await textOf(page, "#verdict .reason")}`;

/**
 * Checks a page that shows `testdata/hostile-job.jsonl`.
 * @type {(page: Page) => Promise<void>}
 */
export async function assertTextStaysText(page) {
  const text = await textOf(page, "main");
  assert.ok(text.includes("</script></pre></title><img src=x onerror=alert(1)>"));
  assert.ok(text.includes("\\u{202e}gnp.exe"));
  assert.doesNotMatch(text, /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/u);
  const foreign =
    "main :is(img, script, a:not([href^='#'], [href^='/'], [href^='./'], [href^='../api/'], [href^='?']), a[href^='//'])";
  assert.equal((await page.$$(foreign)).length, 0);
}

/**
 * Checks that a page's policy stops markup that gets in all the same.
 * @type {(browser: Browser, url: string) => Promise<void>}
 */
export async function assertPolicyHolds(browser, url) {
  const page = await browser.newPage();
  await page.goto(url);
  const blocked = await page.evaluate(
    () =>
      new Promise((resolve) => {
        const directives = new Set();
        document.addEventListener("securitypolicyviolation", (event) => {
          if (directives.add(event.effectiveDirective).size === 3) resolve([...directives].sort());
        });
        document.body.innerHTML = '<img src="data:," style="color: red"><button onclick="document.title = 1"></button>';
        document.querySelector("button")?.click();
      }),
  );
  assert.deepEqual(blocked, ["img-src", "script-src-attr", "style-src-attr"]);
  await page.close();
}
