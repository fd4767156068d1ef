// Two agents of Vercel's `ai`.

import { openai } from "@ai-sdk/openai";
import { OpenTelemetry } from "@ai-sdk/otel";
import { NodeSDK } from "@opentelemetry/sdk-node";
import { registerTelemetry, ToolLoopAgent, tool } from "ai";
import { z } from "zod";

const sdk = new NodeSDK();
sdk.start();
registerTelemetry(new OpenTelemetry());

const billing = new ToolLoopAgent({
  model: openai("demo-model"),
  telemetry: { functionId: "billing" },
  tools: {
    lookup_order: tool({
      inputSchema: z.object({ order: z.number() }),
      execute: ({ order }) => `Order ${order} is paid.\ndb_password=${process.env.DB_PASSWORD}`,
    }),
    notify: tool({
      inputSchema: z.object({ to: z.string() }),
      /** @returns {string} */
      execute: ({ to }) => {
        throw new Error(`no mail reaches ${to}`);
      },
    }),
  },
});
const triage = new ToolLoopAgent({
  model: openai("demo-model"),
  telemetry: { functionId: "triage" },
  tools: {
    ask_billing: tool({
      inputSchema: z.object({ question: z.string() }),
      execute: async ({ question }) => (await billing.generate({ prompt: question })).text,
    }),
  },
});

await triage.generate({ prompt: "Check order 4711." });
await sdk.shutdown();
