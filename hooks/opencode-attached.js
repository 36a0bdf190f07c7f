// sw's plugin for OpenCode in tmux, where it prints no events.

import { cameToRest, onMail, opened, prompted, record, withMail } from "./pane.js";
import { turn } from "./sw.js";

/**
 * @typedef {object} Part
 * @property {string} id
 * @property {string} sessionID
 * @property {string} type
 * @property {string} [text]
 * @property {boolean} [synthetic]
 * @property {{ end?: number }} [time]
 * @property {{ status: string, time?: { compacted?: number } }} [state]
 */
/**
 * @typedef {object} BusEvent
 * @property {string} type
 * @property {{ sessionID?: string, part?: Part, status?: { type: string }, error?: { name: string } }} properties
 */
/** @typedef {{ id: string, sessionID: string, agent: string, model: object }} Message */

/**
 * The name under which `opencode run` prints a part, which it does once the part is whole.
 * @param {Part} part
 * @returns {string | undefined}
 */
function kindOf({ type, time, state }) {
  if (type === "step-finish") return "step_finish";
  if (type === "text" && time?.end) return "text";
  const hasEnded = state?.status === "completed" || state?.status === "error";
  // An old call is published again when its output is dropped from the context.
  return type === "tool" && hasEnded && !state.time?.compacted ? "tool_use" : undefined;
}

/** @param {{ client: { session: { promptAsync: (request: object) => Promise<unknown> } } }} project */
export async function SwAttached({ client }) {
  /** @type {Message | undefined} The last prompt, which the one for mail takes after. */
  let last;
  let isWaking = false;
  let wasInterrupted = false;
  /** @type {Set<string>} The conversations that are at work, of which a person can start several. */
  const busy = new Set();

  onMail((text) => {
    isWaking = true;
    const body = { agent: last?.agent, model: last?.model, parts: [{ type: "text", text }] };
    void client.session.promptAsync({ path: { id: last?.sessionID ?? turn.session }, body });
  });

  return {
    /**
     * @param {unknown} _request
     * @param {{ message: Message, parts: Part[] }} prompt
     */
    async "chat.message"(_request, { message, parts }) {
      const { id: messageID, sessionID } = message;
      if (sessionID !== (last?.sessionID ?? turn.session)) opened(sessionID);
      last = message;
      busy.add(sessionID);
      const text = withMail(prompted({ isForMail: isWaking }));
      isWaking = wasInterrupted = false;
      // Parts are kept in the order of their ids.
      const added = { id: `${parts.at(-1)?.id}sw`, messageID, sessionID, type: "text", text, synthetic: true };
      if (text) parts.push(added);
    },

    /** @param {{ event: BusEvent }} published */
    async event({ event: { type, properties } }) {
      const { part, status, error, sessionID = part?.sessionID ?? "" } = properties;
      if (status?.type === "busy") busy.add(sessionID);
      // A fork publishes again all that it copies.
      if (!busy.has(sessionID)) return;

      const kind = type === "message.part.updated" && part && kindOf(part);
      if (kind) record({ type: kind, part });
      if (type === "session.error" && error?.name === "MessageAbortedError") wasInterrupted = true;
      else if (type === "session.error") record({ type: "error", error });
      if (type !== "session.status") return;
      if (status?.type === "retry") record(status);
      if (status?.type === "idle" && busy.delete(sessionID) && busy.size === 0) cameToRest({ wasInterrupted });
    },
  };
}
