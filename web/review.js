// The review: one finished task at a time, and on to the next after each verdict.

/** @import { Action, Row, Screen } from "./types.d.ts" */
import { actionBar, cardBody, cardHead, inspect } from "./card.js";
import { h } from "./dom.js";
import { badge, count, empty, pin, reviewRows } from "./parts.js";

/** The task that has just had its verdict. @type {string | undefined} */
let judged;

addEventListener("acted", (event) => {
  const { action, task } = /** @type {CustomEvent<Action>} */ (event).detail;
  if (location.hash.startsWith("#/review") && ["land", "send_back", "drop"].includes(action)) judged = task;
});

/** @param {string} task */
const order = (task) => Number(task.slice("t-".length));

/** @type {Screen} */
export async function review(board, [wanted]) {
  const rows = reviewRows(board);
  const ready = rows.filter((row) => row.stage === "ready" && row.task !== judged);
  const chosen = rows.find((row) => row.task === wanted && wanted !== judged);
  const current = chosen ?? ready.find((row) => order(row.task) > order(wanted ?? "t-0")) ?? ready[0];
  judged = undefined;
  pin("review", wanted, current?.task);
  if (rows.length === 0) return empty("Nothing to review", h("p", {}, "Finished work shows up here, with its diff."));
  return h("div.review", {}, list(rows, current), current ? await card(rows, current) : finished(rows));
}

/** @param {Row[]} rows @param {Row | undefined} current */
function list(rows, current) {
  const left = rows.filter((row) => row.stage === "ready").length;
  return h("nav.stack", { "aria-label": "Finished tasks" },
    h("header", {}, h("h2", {}, left > 0 ? `${left} to review` : "All reviewed"),
      h("div.progress", { "aria-hidden": "true" }, rows.map((row) => h(`span.${row.stage}`)))),
    h("div", {}, rows.map((row) =>
      h("a", { href: `#/review/${row.task}`, "aria-current": row === current && "page" },
        h("span.title", {}, row.title), h("small", {}, row.agent, badge(row.stage))))));
}

/** @param {Row[]} rows @param {Row} current */
async function card(rows, current) {
  const [task, place] = [await inspect(current.task), rows.indexOf(current)];
  const step = (/** @type {Row | undefined} */ row, /** @type {string} */ key, /** @type {string} */ name, /** @type {string} */ arrow) =>
    h("a.button", { href: row && `#/review/${row.task}`, "data-hotkey": key, "aria-label": name, title: `${name} (${key})` }, arrow);
  return h("article.card", { "data-id": task.id },
    cardHead(task),
    await cardBody(task),
    actionBar(task, h("div.steps", {},
      h("a", { href: `#/task/${task.id}/transcript` }, "Transcript"),
      step(rows[place - 1], "p", "Previous", "←"), h("small", {}, `${place + 1} / ${rows.length}`), step(rows[place + 1], "n", "Next", "→"))));
}

/** @param {Row[]} rows */
function finished(rows) {
  const tally = (/** @type {string} */ stage, /** @type {string} */ what) => {
    const n = rows.filter((row) => row.stage === stage).length;
    return n > 0 && `${count(n, "task")} ${what}. `;
  };
  return empty("That is all of it",
    h("p", {}, tally("landed", "landed"), tally("landing", "in the merge queue"), tally("held", "held")),
    h("a.button", { href: "#/" }, "Back to the swarm"));
}
