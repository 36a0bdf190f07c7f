// Calls sw's hook commands for a plugin, as Claude Code would.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

/**
 * @typedef {object} Turn What sw has written down for its plugins.
 * @property {string} sw The path of the program.
 * @property {string[]} keys The variables that pay for a model, which no command of the agent's is to see.
 * @property {boolean} inTerminal
 * @property {string | null} session The conversation that is being continued.
 * @property {string | null} model As `PROVIDER/MODEL`.
 */

/** @type {Turn} */
export const turn = JSON.parse(readFileSync(new URL("turn.json", import.meta.url), "utf8"));

/**
 * @param {string[]} args
 * @param {Record<string, unknown>} call
 * @returns {{ permissionDecisionReason?: string, additionalContext?: string }}
 */
export function ask(args, call) {
  const input = JSON.stringify(call);
  const answer = execFileSync(turn.sw, args, { input, encoding: "utf8", stdio: "pipe", timeout: 30_000 });
  return answer.trim() ? JSON.parse(answer).hookSpecificOutput : {};
}

/**
 * Why the guard refuses a tool call, if it does. Throws when the guard cannot be asked, which stops the call too.
 * @param {string} tool
 * @param {unknown} input
 * @param {string} cwd
 * @returns {string | undefined}
 */
export function refusal(tool, input, cwd) {
  const call = { hook_event_name: "PreToolUse", tool_name: tool, tool_input: input, cwd };
  return ask(["guard"], call).permissionDecisionReason;
}

/**
 * The task, said again for a conversation that is being summarised.
 * @returns {string | undefined}
 */
export function task() {
  return ask(["prime", "--hook"], { hook_event_name: "SessionStart", source: "compact" }).additionalContext;
}

/**
 * The agent's new mail, if there is any.
 * @returns {string | undefined}
 */
export function mail() {
  try {
    return ask(["mail", "check", "--inject"], { hook_event_name: "PostToolUse" }).additionalContext;
  } catch (error) {
    // The mail stays unread, and the tool's result must not be lost over it.
    console.error(`sw could not check the mail: ${error}`);
    return undefined;
  }
}
