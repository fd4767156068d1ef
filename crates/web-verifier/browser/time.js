// For `cargo xtask bench`: prints the milliseconds that a page takes to show its verdict.
// Usage: node time.js PAGE.html [ZIP]. With a zip, the time is from choosing it in the verifier.

import { pathToFileURL } from "node:url";
import { choose, launch } from "./browsers.js";

const [file, zip] = process.argv.slice(2);
const browser = await launch("chromium");
const page = await browser.newPage();
let start = performance.now();
await page.goto(pathToFileURL(file).href);
if (zip) {
  start = performance.now();
  await choose(page, "zip", zip);
}
await page.waitForSelector("#verdict");
await page.evaluate(() => new Promise((painted) => requestAnimationFrame(() => setTimeout(painted))));
console.log(Math.round(performance.now() - start));
await browser.close();
