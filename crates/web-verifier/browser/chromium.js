import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/**
 * Starts the browser that CHROMIUM names, else `chromium` from the PATH.
 * @returns {Promise<import("playwright-core").Browser>}
 */
export function launch() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim();
  return chromium.launch({ executablePath });
}
