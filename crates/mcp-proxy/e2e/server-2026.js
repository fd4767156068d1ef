// A server of the 2026 revision, made with the official SDK.

import { acceptedContent, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { InMemoryTaskStore, TasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const region = inputRequired.elicit({
  message: "Which region?",
  requestedSchema: { type: "object", properties: { region: { type: "string" } } },
});
const note = inputRequired.createMessage({
  messages: [{ role: "user", content: { type: "text", text: "Write a release note." } }],
  maxTokens: 50,
});

/** @type {(text: string) => {content: {type: "text", text: string}[]}} */
const says = (text) => ({ content: [{ type: "text", text }] });

serveStdio(() => {
  const store = new InMemoryTaskStore();
  const tasks = new TasksExtension(store, { defaultPollIntervalMs: 10 });
  const server = new McpServer({ name: "releases", version: "2.0.0" }, { extensions: [tasks] });

  server.registerTool("deploy", {}, ({ mcpReq }) => {
    const answer = acceptedContent(mcpReq.inputResponses, "region");
    return answer ? says(`Deployed to ${answer.region}.`) : inputRequired({ inputRequests: { region, note } });
  });

  /** @type {(name: string, work: (task: ReturnType<InMemoryTaskStore["handle"]>) => unknown) => void} */
  const registerTask = (name, work) =>
    void server.registerTool(name, {}, async (context) => {
      const task = await tasks.create(context);
      work(store.handle(task.taskId));
      return task;
    });
  registerTask("build", (task) => task.requireInput({ region }).then(() => task.complete(says("Built."))));
  registerTask("break", (task) => task.fail({ code: -32603, message: "no compiler" }));
  registerTask("linger", () => {});
  return server;
});
