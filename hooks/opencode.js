// sw's plugin for OpenCode.

import { mail, refusal, task, turn } from "./sw.js";

/** @typedef {{ type: string, properties: { sessionID?: string, status?: { type: string } } }} BusEvent */

/** @param {{ directory: string }} project */
export async function Sw({ directory }) {
  return {
    /**
     * @param {{ tool: string }} call
     * @param {{ args: unknown }} input
     */
    async "tool.execute.before"({ tool }, { args }) {
      const reason = refusal(tool, args, directory);
      if (reason) throw new Error(reason);
    },

    /**
     * @param {unknown} _shell
     * @param {{ env: Record<string, string | undefined> }} changes
     */
    async "shell.env"(_shell, { env }) {
      for (const name of turn.keys) env[name] = undefined;
    },

    /**
     * @param {unknown} _call
     * @param {{ output?: string } | undefined} result
     */
    async "tool.execute.after"(_call, result) {
      // The result of an MCP tool has no such text to add to.
      if (typeof result?.output !== "string") return;
      const text = mail();
      if (text) result.output += `\n\n<system-reminder>\n${text}</system-reminder>`;
    },

    /**
     * @param {unknown} _session
     * @param {{ context: string[] }} request
     */
    async "experimental.session.compacting"(_session, { context }) {
      context.push(`Keep this task in the summary, word for word:\n\n${task()}`);
    },

    /**
     * OpenCode prints nothing while it waits to call the API again, which may be for hours.
     * @param {{ event: BusEvent }} published
     */
    async event({ event: { type, properties } }) {
      if (turn.inTerminal || type !== "session.status" || properties.status?.type !== "retry") return;
      console.log(JSON.stringify({ ...properties.status, sessionID: properties.sessionID }));
    },
  };
}
