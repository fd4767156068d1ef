// The server under test, and those that stand around it. All are on loopback.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { binary, home, options } from "./kurahi.js";

/** @typedef {{url: string, stop: () => void}} Server */

const clock = join(home, "clock");

/**
 * Sets the server's clock this far ahead. The browser's stays as it is.
 * @type {(hours: number) => void}
 */
export const setClockAhead = (hours) => writeFileSync(clock, `+${hours}h`);

/**
 * `kurahi evidence serve`, on a clock that faketime gives it.
 * @type {() => Promise<Server>}
 */
export async function serve() {
  setClockAhead(0);
  const env = {
    ...options.env,
    LD_PRELOAD: execFileSync("faketime", ["-m", "now", "printenv", "LD_PRELOAD"], { encoding: "utf8" }).trim(),
    FAKETIME_TIMESTAMP_FILE: clock,
    FAKETIME_NO_CACHE: "1",
    FAKETIME_DONT_FAKE_MONOTONIC: "1",
    NO_FAKE_STAT: "1",
  };
  const server = spawn(binary, ["evidence", "serve", "--listen", "127.0.0.1:0"], { env });
  const [url] = await once(createInterface(server.stdout), "line");
  return { url, stop: () => server.kill() };
}

/** @type {(server: http.Server, origin: string) => Promise<Server>} */
async function listen(server, origin) {
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `${origin}:${port}`, stop: () => server.close().closeAllConnections() };
}

/**
 * Speaks TLS, and like nginx gives the server behind it that server's own `Host`.
 * @type {(behind: string) => Promise<Server>}
 */
export function tlsProxy(behind) {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(home, name));
  const certify = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"];
  execFileSync("openssl", [...certify, "-keyout", key, "-out", cert], { stdio: "ignore" });
  const proxy = https.createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (request, response) => {
    const headers = { ...request.headers, host: new URL(behind).host };
    const passed = http.request(behind, { path: request.url, method: request.method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    request.pipe(passed.on("error", () => response.destroy()));
  });
  return listen(proxy, "https://localhost");
}

/**
 * A page with one link, as in a ticket. To a browser, `localhost` and `127.0.0.1` are two sites.
 * @type {(link: string) => Promise<Server>}
 */
export function otherSite(link) {
  const page = http.createServer((_, response) =>
    response.setHeader("content-type", "text/html").end(`<a href="${link}">The evidence</a>`),
  );
  return listen(page, "http://localhost");
}
