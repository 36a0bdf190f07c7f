// sw's extension for Pi in tmux, where it prints no events.

import { cameToRest, onMail, opened, prompted, record, takeFirstPrompt, withMail } from "./pane.js";

/**
 * @typedef {object} Pi
 * @property {(name: string, handler: (event: PiEvent, context: Context) => unknown) => void} on
 * @property {(text: string, options: object) => void} sendUserMessage
 */
/**
 * @typedef {object} Context
 * @property {{ getSessionId: () => string }} sessionManager
 * @property {{ hasConfiguredAuth: (model: object) => boolean }} modelRegistry
 * @property {object} [model]
 */
/** @typedef {{ type: string, isError?: boolean, message?: { role: string, stopReason?: string } }} PiEvent */

/**
 * Pi does not tell an extension whether it will try again after an error. These are its usual waits, each with a
 * second to spare, and then the time for it to begin a summary of a conversation that has become too long.
 */
const RETRY_WAITS_MS = [3000, 5000, 9000];
const LAST_WAIT_MS = 1000;

/** @param {Pi} pi */
export default function swAttached(pi) {
  let isOpen = true;
  let isWaking = false;
  let errorsInARow = 0;
  /** @type {string | undefined} */
  let stopReason;
  /** @type {string | undefined} */
  let news;
  /** @type {NodeJS.Timeout | undefined} */
  let givingUp;

  const rest = () => cameToRest({ wasInterrupted: stopReason === "aborted" });

  /**
   * @param {string} text
   * @param {Context} context
   * @param {{ isForMail: boolean }} why
   */
  function prompt(text, { model, modelRegistry }, { isForMail }) {
    if (model && modelRegistry.hasConfiguredAuth(model)) {
      isWaking = isForMail;
      return pi.sendUserMessage(text, { deliverAs: "steer" });
    }
    // Pi would say this on its screen alone.
    const errorMessage = "Pi has no API key or login for its model";
    record({ type: "message_end", message: { role: "assistant", stopReason: "error", errorMessage } });
    cameToRest({ wasInterrupted: false });
  }

  pi.on("session_start", (_event, context) => {
    opened(context.sessionManager.getSessionId());
    const text = takeFirstPrompt();
    if (text) prompt(text, context, { isForMail: false });
    onMail((text) => {
      if (isOpen) prompt(text, context, { isForMail: true });
    });
  });

  pi.on("session_shutdown", () => {
    isOpen = false;
    clearTimeout(givingUp);
  });

  pi.on("input", () => {
    news = prompted({ isForMail: isWaking }) ?? news;
    isWaking = false;
  });

  pi.on("before_agent_start", () => {
    const content = withMail(news);
    news = undefined;
    errorsInARow = 0;
    return content ? { message: { customType: "sw-mail", content, display: true } } : undefined;
  });

  pi.on("tool_execution_start", record);
  pi.on("tool_execution_end", ({ type, isError }) => record({ type, isError }));
  pi.on("message_end", (event) => {
    if (event.message?.role !== "assistant") return;
    stopReason = event.message.stopReason;
    errorsInARow = stopReason === "error" ? errorsInARow + 1 : 0;
    record(event);
  });

  pi.on("agent_start", () => clearTimeout(givingUp));
  pi.on("session_before_compact", () => clearTimeout(givingUp));
  pi.on("session_compact", () => {
    if (errorsInARow > 0) givingUp = setTimeout(rest, LAST_WAIT_MS);
  });
  pi.on("agent_end", () => {
    if (errorsInARow === 0) return rest();
    givingUp = setTimeout(rest, RETRY_WAITS_MS[errorsInARow - 1] ?? LAST_WAIT_MS);
  });
}
