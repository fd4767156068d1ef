// The official client, and the command line of the official filesystem server.

import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const SERVER = import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js");

/** @type {(folder: string) => string[]} */
export const server = (folder) => [process.execPath, fileURLToPath(SERVER), folder];

/** @type {(kurahi: string, flags: string[], command: string[]) => string[]} */
export const proxied = (kurahi, flags, command) => [kurahi, "evidence", "mcp", ...flags, "--", ...command];

/** @type {(commandLine: string[], client?: Client) => Promise<Client>} */
export async function connect([command, ...args], client = new Client({ name: "sdk-client", version: "1.0.0" })) {
  await client.connect(new StdioClientTransport({ command, args, stderr: "ignore" }));
  return client;
}
