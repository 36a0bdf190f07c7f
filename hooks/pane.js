// How a plugin speaks with the runner of a worker in tmux.

import { execFile } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, rmSync } from "node:fs";

import { ask, mail, turn } from "./sw.js";

const EVENTS = new URL("events.jsonl", import.meta.url);
const PROMPT = new URL("prompt.md", import.meta.url);
/** The status with which `sw pane sleep` asks for a turn. */
const WAKE = 2;

/** The one that a prompt goes to. */
let conversation = turn.session;

/**
 * @param {Record<string, unknown>} call
 * @returns {string | undefined} What the runner has to tell the agent.
 */
function tell(call) {
  try {
    return ask(["pane", "report"], call).additionalContext;
  } catch {
    // The runner is ending the turn, and will still read what has been recorded.
    return undefined;
  }
}

/**
 * Records an event, in the form that the CLI prints when it is headless.
 * @param {Record<string, unknown> & { type: string }} event
 */
export function record(event) {
  appendFileSync(EVENTS, `${JSON.stringify(event)}\n`);
  tell({});
}

/** @param {{ wasInterrupted: boolean }} how */
export function cameToRest({ wasInterrupted }) {
  record({ type: wasInterrupted ? "sw.interrupted" : "sw.idle" });
}

/** @param {string} id The conversation that is now open. */
export function opened(id) {
  conversation = id;
  tell({ hook_event_name: "SessionStart" });
}

/**
 * @param {{ isForMail: boolean }} why
 * @returns {string | undefined} The news that is to go with the prompt.
 */
export function prompted({ isForMail }) {
  return tell({ hook_event_name: "UserPromptSubmit", session_id: conversation, is_for_mail: isForMail });
}

/**
 * @param {string | undefined} news
 * @returns {string} All that is to be added to a prompt.
 */
export function withMail(news) {
  return [news, mail()].filter(Boolean).join("\n\n");
}

/**
 * The prompt that opens the turn. It is given only once, since a CLI may load its plugins again.
 * @returns {string} Empty if a person has the first word.
 */
export function takeFirstPrompt() {
  if (!existsSync(PROMPT)) return "";
  const text = readFileSync(PROMPT, "utf8");
  rmSync(PROMPT);
  return text;
}

/**
 * Calls `wake` with a prompt whenever there is mail for an idle agent, until a later call takes over.
 * @param {(prompt: string) => void} wake
 */
export function onMail(wake) {
  execFile(turn.sw, ["pane", "sleep"], (error, _stdout, stderr) => {
    if (error?.code !== WAKE) return;
    wake(stderr.trim());
    onMail(wake);
  });
}
