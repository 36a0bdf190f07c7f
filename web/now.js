// The first screen: what needs you, and who is doing what.

/** @import { Board, Item, Row, Screen } from "./types.d.ts" */
import { button, buttons, sendAtOnce } from "./actions.js";
import { h } from "./dom.js";
import { avatar, badge, clock, count, dollars, empty, panel, prose, redraw, toReview, words } from "./parts.js";

const EVENTS_SHOWN = 12;
let filter = "";

/** @type {Screen} */
export async function now(board) {
  if (board.rows.length === 0 && board.inbox.length === 0 && board.others.length === 0) {
    return empty("No tasks yet", h("p", {}, "Describe a change, and an agent starts on it in a worktree of its own."), button(board.sling, "", "primary"));
  }
  return h("div.now", {},
    headline(board),
    h("div.main", {}, h("div.inbox", {}, board.inbox.map((item) => inboxItem(item, true))), agents(board)),
    h("aside", {}, board.queue.length > 0 && queue(board), board.others.length > 0 && others(board), latest(board)));
}

/** @param {Board} board */
function headline(board) {
  const [needs, ready] = [board.inbox.length, toReview(board).length];
  const calm = board.running > 0 ? `${count(board.running, "agent")} at work. Nothing needs you.` : "Nothing needs you.";
  const title = needs > 0 ? `${count(needs, "thing")} ${needs === 1 ? "needs" : "need"} you` : ready > 0 ? `${count(ready, "task")} ready for review` : calm;
  return h("section.headline", {},
    h("div", {},
      h("h1", {}, title),
      board.digest && h("p", {}, board.digest, " ", button(board.catch_up, "", "link")),
      board.is_stalled && h("p.problem", {}, "The coordinator is not running. Start it with ", h("code", {}, "sw coordinator start"), ".")),
    ready > 0 && h("a.button.review", { href: "#/review" }, `Review ${count(ready, "task")} →`));
}

/** @param {Item} item @param {boolean} isLinked */
export function inboxItem(item, isLinked) {
  const choice = (/** @type {string} */ text) => h("button.choice", { onclick: () => sendAtOnce(item.offers[0], text) }, text);
  return h("article.need", { tabindex: 0, "data-stop": "" },
    h("h3", {}, avatar(item.heading.split(" ")[0]), item.heading),
    prose(item.text),
    h("div.buttons", {}, item.choices.map(choice), buttons(item.offers, item.heading),
      item.task && isLinked && h("a.button.open", { href: `#/task/${item.task}` }, "Open →")));
}

/** @param {Board} board */
function agents(board) {
  const matches = (/** @type {Row} */ row) => `${row.task} ${row.agent ?? ""} ${words(row.stage)} ${row.title}`.toLowerCase().includes(filter);
  const oninput = (/** @type {Event} */ event) => {
    filter = /** @type {HTMLInputElement} */ (event.target).value.toLowerCase();
    redraw();
  };
  const search = h("input", { type: "search", value: filter, placeholder: "Filter", "aria-label": "Filter the agents", "data-hotkey": "/", oninput });
  return panel("Agents", search,
    h("div.rows", {}, board.rows.filter(matches).map(agentRow)),
    board.hidden > 0 && h("p.note", {}, `${count(board.hidden, "more task")} in `, h("code", {}, "sw task list")));
}

/** @param {Row} row */
function agentRow(row) {
  const name = row.agent ?? row.task;
  return h(`a.row.is-${row.stage}`, { href: `#/task/${row.task}`, "data-stop": "", "data-child": row.depth > 0, style: `--depth: ${row.depth}` },
    avatar(name),
    h("span.what", {},
      h("span.title", {}, row.title),
      h("span.doing", {}, h("b", {}, name), row.capability !== "builder" && row.capability && h("i", {}, row.capability), row.now)),
    h("span.cost", {}, dollars(row.usd)),
    badge(row.stage));
}

/** @param {Board} board */
function queue(board) {
  return panel("Merge queue", h("small", {}, board.queue.length), h("ol.feed", {}, board.queue.map((entry) =>
    h("li", {}, h(`span.badge.${entry.state === "held" ? "held" : "landing"}`, {}, entry.state),
      h("span", {}, h("b", {}, entry.branch), ` → ${entry.target} `, entry.reason)))));
}

/** @param {Board} board */
function others(board) {
  return panel("Other repositories", h("small", {}, board.others.length), h("ol.feed", {}, board.others.flatMap((other) => [
    h("li", { title: other.path }, h("span", {}, h("b", {}, other.name), ` ${other.summary}`, other.usd_today > 0 && `, ${dollars(other.usd_today)} today`)),
    ...other.needs_you.map((need) => h("li", {}, h("span.badge.held", {}, "needs you"), h("span", {}, need))),
  ])));
}

/** @param {Board} board */
function latest(board) {
  return panel("Latest", board.usd_today > 0 && h("a", { href: "#/costs" }, `${dollars(board.usd_today)} today`),
    h("ol.feed", {}, board.events.slice(0, EVENTS_SHOWN).map((event) =>
      h("li", {}, clock(event.at), h("span", {}, h("b", {}, event.agent ?? "sw"), " ", event.text)))));
}
