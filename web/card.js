// One task: its card in the review, and its own page.

/** @import { Changes, Inspection, Screen } from "./types.d.ts" */
/** @import { Child } from "./dom.js" */
import { begin, buttons } from "./actions.js";
import { call } from "./api.js";
import { diff, findingLink, lineCounts } from "./diff.js";
import { cached, h } from "./dom.js";
import { inboxItem } from "./now.js";
import { avatar, badge, clock, count, dollars, duration, prose } from "./parts.js";

const VERDICTS = { passed: "Passed", flaky: "Flaky", unchecked: "Not run" };
const TABS = ["transcript", "changes", "documents"];
/** @type {{revision: string, changes: Changes} | undefined} */
let lastDiff;

/** @param {string} task @returns {Promise<Inspection>} */
export const inspect = (task) => call(`tasks/${encodeURIComponent(task)}`);

/** @param {Inspection} task */
async function changesOf({ id, revision }) {
  if (lastDiff?.revision !== revision) lastDiff = { revision, changes: await call(`tasks/${id}/changes`) };
  return lastDiff.changes;
}

/** @param {Inspection} task */
export function cardHead({ id, title, agent, worker, stage }) {
  return h("header.card-head", {},
    h("h1", {}, title),
    h("p", {}, badge(stage), agent && [avatar(agent), h("b", {}, agent)], h("span", {}, id),
      worker && [h("span", {}, `${worker.capability} on ${worker.model ?? worker.runtime}`), h("span", {}, `for ${worker.target}`)]));
}

/** @param {Inspection} task @param {Child[]} more */
export const actionBar = (task, ...more) =>
  h("footer.action-bar", {}, h("div.buttons", {}, buttons(task.offers, task.agent ?? task.id)), ...more);

/** @param {string} name @param {string} mood @param {Child} value @param {Child} detail */
const figure = (name, mood, value, detail) =>
  h(`div.figure.${mood}`, {}, h("dt", {}, name), h("dd", {}, h("strong", {}, value), h("small", {}, detail)));

/** @param {Inspection} task @param {Changes} changes */
function figures({ gate, usd, seconds, turns }, changes) {
  const warnings = changes.findings.length;
  return h("dl.figures", {},
    gate ? figure("Gates", gate.verdict === "passed" ? "good" : "warn", VERDICTS[gate.verdict], gate.runs.length > 0 ? count(gate.runs.length, "run") : "no run on record")
      : figure("Gates", "plain", "–", "no checked work"),
    warnings > 0 ? figure("Tests", "bad", count(warnings, "warning"), "") : figure("Tests", "good", "No warnings", ""),
    figure("Size", "plain", lineCounts(changes), count(changes.files.length, "file")),
    figure("Cost", "plain", dollars(usd) || "Unknown", `${duration(seconds)} in ${count(turns.length, "turn")}`));
}

/** What should give a reviewer pause comes before what the agent says of its own work. @param {Inspection} task */
export async function cardBody(task) {
  const changes = await changesOf(task);
  const sendBack = task.offers.find((offer) => offer.request.action === "send_back");
  const comment = sendBack && ((/** @type {string} */ place) => begin(sendBack, task.agent ?? task.id, place));
  const fold = (/** @type {string} */ name, /** @type {Child} */ content) => h("details", {}, h("summary", {}, name), content);
  return h("div.card-body", {},
    figures(task, changes),
    h("ul.warnings", {},
      changes.findings.map((finding) => findingLink(finding, changes)),
      task.cautions.map((caution) => h("li.caution", {}, caution))),
    h("section.account", {},
      task.account.length > 0 ? prose(task.account) : h("p.muted", {}, "The agent gave no summary."),
      h("div.folds", {},
        fold("The task as it was given", prose(task.texts[0].text)),
        task.gate?.runs[0] && fold("Gate runs", h("pre", {}, task.gate.runs.join("\n"))))),
    cached(`${task.revision} ${Boolean(comment)}`, () => diff(changes, comment)));
}

/** @param {Inspection} task */
function transcript(task) {
  const entries = task.transcript.map((entry) =>
    h(`li.${entry.at ? entry.kind : "output"}`, {}, entry.at ? clock(entry.at) : h("span"), prose(entry.text)));
  // The outer box is laid out from its end, so it follows new entries unless the reader has scrolled up.
  return h("div.transcript", { tabindex: 0, role: "log" }, entries.length > 0 ? h("ol", {}, entries) : h("p.note", {}, "It has not started."));
}

/** @type {Screen} */
export async function taskPage(board, [name, wanted]) {
  const task = await inspect(name);
  const tab = TABS.includes(wanted) ? wanted : task.gate ? "changes" : "transcript";
  const hotkey = (/** @type {string} */ each) => ["n", "p"][(TABS.indexOf(each) - TABS.indexOf(tab) + TABS.length - 1) % TABS.length];
  const link = (/** @type {string} */ each) =>
    h("a", { href: `#/task/${task.id}/${each}`, "aria-current": each === tab && "page", "data-hotkey": hotkey(each) }, each);
  const documents = () => task.texts.map((it) => h("section.account", {}, h("h2", {}, it.name), prose(it.text)));
  return h("article.card.alone", { "data-id": task.id },
    cardHead(task),
    h("div.inbox", {}, board.inbox.filter((item) => item.task === task.id).map((item) => inboxItem(item, false))),
    h("nav.tabs", { "aria-label": "Parts of the task" }, TABS.map(link)),
    tab === "changes" ? await cardBody(task) : tab === "transcript" ? transcript(task) : h("div.card-body", {}, documents()),
    actionBar(task));
}
