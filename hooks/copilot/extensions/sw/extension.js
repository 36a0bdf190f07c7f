// sw's extension for Copilot in tmux, where it prints no events. Copilot starts it again for each conversation.

import { joinSession } from "@github/copilot-sdk/extension";

import { cameToRest, onMail, opened, prompted, record, takeFirstPrompt, withMail } from "../../../pane.js";

/** @typedef {{ type: string, data: { aborted?: boolean } }} SessionEvent */

const RECORDED = new Set([
  "assistant.turn_start",
  "assistant.usage",
  "assistant.message",
  "tool.execution_start",
  "tool.execution_complete",
  "session.error",
]);

/** @type {string | undefined} */
let wakingPrompt;

/**
 * @param {{ prompt: string }} submitted
 * @returns {{ additionalContext: string } | undefined}
 */
function onUserPromptSubmitted({ prompt }) {
  const additionalContext = withMail(prompted({ isForMail: prompt === wakingPrompt }));
  return additionalContext ? { additionalContext } : undefined;
}

/** @param {SessionEvent} event */
function onEvent(event) {
  if (RECORDED.has(event.type)) record(event);
  if (event.type !== "session.idle") return;
  record({ type: "result", exitCode: 0 });
  cameToRest({ wasInterrupted: event.data.aborted === true });
}

const session = await joinSession({ hooks: { onUserPromptSubmitted } });
session.on(onEvent);
opened(session.sessionId);
const prompt = takeFirstPrompt();
if (prompt) await session.send({ prompt });
onMail((prompt) => {
  wakingPrompt = prompt;
  session.send({ prompt });
});
