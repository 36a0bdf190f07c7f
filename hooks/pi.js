// sw's extension for Pi.

import { mail, refusal, task, turn } from "./sw.js";

/**
 * @typedef {object} Pi
 * @property {(name: string, handler: (call: ToolCall, context: { cwd: string, signal?: AbortSignal }) => unknown) => void} on
 * @property {(message: object, options: object) => void} sendMessage
 * @property {(name: string, provider: object) => void} registerProvider
 */
/** @typedef {{ toolName: string, input: { command?: string } }} ToolCall */

/** @param {Pi} pi */
export default function sw(pi) {
  pi.on("tool_call", ({ toolName, input }, { cwd }) => {
    const reason = refusal(toolName, input, cwd);
    if (reason) return { block: true, reason };
    if (toolName === "bash") input.command = `unset ${turn.keys.join(" ")}; ${input.command}`;
    return undefined;
  });

  pi.on("tool_result", (_result, { signal }) => {
    // After Escape the message would only be queued.
    if (signal?.aborted) return;
    const content = mail();
    if (content) pi.sendMessage({ customType: "sw-mail", content, display: true }, { deliverAs: "steer" });
  });

  pi.on("session_compact", () => {
    pi.sendMessage({ customType: "sw-task", content: task(), display: false }, { deliverAs: "steer" });
  });

  const { SW_GATEWAY_URL: baseUrl, SW_GATEWAY_MODEL: id } = process.env;
  if (!baseUrl) return;
  // Pi wants these of every model, and a gateway does not tell them.
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const model = { id, name: id, reasoning: false, input: ["text"], cost, contextWindow: 128_000, maxTokens: 16_384 };
  pi.registerProvider("sw-gateway", { baseUrl, apiKey: "SW_GATEWAY_TOKEN", api: "openai-completions", models: [model] });
}
