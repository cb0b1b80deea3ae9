import { parseArgs } from "node:util";
import { anthropic } from "@ai-sdk/anthropic";
import { OpenTelemetry } from "@ai-sdk/otel";
import { NodeSDK } from "@opentelemetry/sdk-node";
import { generateText, isStepCount, registerTelemetry, streamText, tool } from "ai";
import { z } from "zod";

const sdk = new NodeSDK();
sdk.start();
registerTelemetry(new OpenTelemetry());

const { values: options, positionals: tasks } = parseArgs({
  allowPositionals: true,
  options: {
    steps: { type: "string", default: "40" },
    stream: { type: "boolean" },
    private: { type: "boolean" },
  },
});

const fetch = tool({
  description: "Fetches a page.",
  inputSchema: z.object({ url: z.string() }),
  execute: async ({ url }) => {
    if (url.endsWith("/broken")) throw new Error(`${url} reset the connection`);
    return url.endsWith("/missing") ? "404 Not Found" : `200 OK: the page at ${url}`;
  },
});

const count = tool({
  description: "Has another agent count something.",
  inputSchema: z.object({ task: z.string() }),
  execute: ({ task }) => run(task, { fetch }),
});

async function run(prompt, tools) {
  const result = await (options.stream ? streamText : generateText)({
    model: anthropic("claude-sonnet-4-5"),
    instructions: "You check a web shop.",
    prompt,
    tools,
    stopWhen: isStepCount(Number(options.steps)),
    ...(options.private && { telemetry: { recordInputs: false, recordOutputs: false } }),
  });
  return result.text;
}

try {
  console.log(await Promise.all(tasks.map((task) => run(task, { fetch, count }))));
} finally {
  await sdk.shutdown();
}
