// sw's plugin for OpenCode's screen. Only this side knows when a conversation can be shown.

import { opened, record, takeFirstPrompt } from "./pane.js";
import { turn } from "./sw.js";

/**
 * @typedef {object} Screen
 * @property {{ navigate: (name: string, where: object) => void }} route
 * @property {{ session: Record<"create" | "promptAsync", (request: object, options: object) => Promise<Reply>> }} client
 */
/** @typedef {{ data: { id: string } }} Reply */

/** @param {Screen} screen */
async function open({ route, client: { session } }) {
  const strictly = { throwOnError: true };
  // A title saves the model call that would make one up.
  const sessionID = turn.session ?? (await session.create({ title: "sw" }, strictly)).data.id;
  route.navigate("session", { sessionID });
  opened(sessionID);

  const text = takeFirstPrompt();
  if (!text) return;
  const [providerID, ...name] = turn.model?.split("/") ?? [];
  const model = providerID && { providerID, modelID: name.join("/") };
  await session.promptAsync({ sessionID, model, parts: [{ type: "text", text }] }, strictly);
}

export default {
  id: "sw",
  /** @param {Screen} screen */
  async tui(screen) {
    await open(screen).catch((error) => {
      record({ type: "error", error: { name: "OpenCode took no prompt", data: { message: String(error) } } });
      record({ type: "sw.idle" });
    });
  },
};
