// The task graph, the timeline and the costs.

/** @import { CostRow, Costs, Screen, TaskGraph, Timeline } from "./types.d.ts" */
import { call } from "./api.js";
import { h } from "./dom.js";
import { avatar, badge, clock, count, dollars, duration, empty, panel } from "./parts.js";

const NODE = { width: 236, height: 76, gapX: 56, gapY: 18 };
const RESULTS = ["running", "passed", "paused", "refused", "failed"];
const TICKS = [0, 0.25, 0.5, 0.75, 1];

/** @param {string[]} names */
const legend = (names) => h("div.legend", {}, names.map((name) => h(`span.${name.replaceAll(" ", "-")}`, {}, name)));

/** @type {Screen} */
export async function graph(board) {
  /** @type {TaskGraph} */
  const { nodes, edges } = await call("graph");
  if (nodes.length === 0) return empty("No tasks yet");
  const rows = new Map(board.rows.map((row) => [row.task, row]));
  const at = new Map(nodes.map((node) => [node.task, { x: node.column * (NODE.width + NODE.gapX), y: node.row * (NODE.height + NODE.gapY) }]));
  const place = (/** @type {string} */ task) => at.get(task) ?? { x: 0, y: 0 };
  const width = Math.max(...[...at.values()].map(({ x }) => x)) + NODE.width;
  const height = Math.max(...[...at.values()].map(({ y }) => y)) + NODE.height;
  const curves = edges.map((edge) => {
    const [from, to, middle] = [place(edge.from), place(edge.to), NODE.height / 2];
    const [x, bend] = [from.x + NODE.width, to.x - NODE.gapX / 2];
    const d = `M${x} ${from.y + middle}H${to.x - NODE.gapX}C${bend} ${from.y + middle} ${bend} ${to.y + middle} ${to.x - 8} ${to.y + middle}h6`;
    return h(edge.is_child ? "path.child" : "path", { d, "marker-end": !edge.is_child && "url(#arrow)" });
  });
  const boxes = nodes.flatMap(({ task }) => rows.get(task) ?? []).map((row) => {
    const style = `left: ${place(row.task).x}px; top: ${place(row.task).y}px; width: ${NODE.width}px; height: ${NODE.height}px`;
    return h(`a.node.${row.stage}`, { href: `#/task/${row.task}`, title: `${row.title}\n${row.now}`, "data-stop": "", style },
      h("span.title", {}, row.title), h("small", {}, h("b", {}, row.agent ?? row.task), dollars(row.usd), badge(row.stage)));
  });
  const arrow = h("marker", { id: "arrow", markerWidth: 6, markerHeight: 6, refX: 5, refY: 3 }, h("path", { d: "M1.5 0.5L5 3L1.5 5.5" }));
  return panel("Task graph", legend(["comes before", "is the parent of"]),
    h("div.canvas", {}, h("div", { style: `width: ${width}px; height: ${height}px` },
      h("svg", { width, height, "aria-hidden": "true" }, h("defs", {}, arrow), curves), boxes)));
}

/** @type {Screen} */
export async function timeline() {
  /** @type {Timeline} */
  const { start, end, lanes } = await call("timeline");
  if (lanes.length === 0) return empty("No agent has run yet");
  const [first, length] = [Date.parse(start), Math.max(Date.parse(end) - Date.parse(start), 1)];
  const percent = (/** @type {string} */ at) => ((Date.parse(at) - first) / length) * 100;
  const lane = (/** @type {Timeline["lanes"][0]} */ { task, agent, turns }) =>
    h("a.lane", { href: `#/task/${task}/transcript`, "data-stop": "" }, h("span.who", {}, avatar(agent), agent),
      h("span.track", {}, turns.map((turn) => {
        const title = `${turn.result}, ${duration((Date.parse(turn.end) - Date.parse(turn.start)) / 1000)}`;
        return h(`span.${turn.result}`, { title, role: "img", style: `left: ${percent(turn.start)}%; width: ${percent(turn.end) - percent(turn.start)}%` });
      })));
  return panel("Timeline", legend(RESULTS), h("div.lanes", {},
    h("div.lane", {}, h("span"), h("span.axis", {}, TICKS.map((tick) => clock(first + tick * length, length < 600_000)))),
    lanes.map(lane)));
}

/** @type {Screen} */
export async function costs(board) {
  /** @type {Costs} */
  const costs = await call("costs");
  if (costs.day.length === 0) return empty("Nothing has been spent yet");
  // With no price known, time is the only cost that there is to draw.
  const isPriced = costs.usd > 0;
  const size = (/** @type {CostRow} */ row) => (isPriced ? (row.usd ?? 0) : row.seconds);
  const label = (/** @type {CostRow} */ row) =>
    isPriced ? `${dollars(row.usd) || "unknown"}${row.usd !== null && row.unpriced_turns > 0 ? "+" : ""}` : duration(row.seconds);
  const bars = (/** @type {string} */ style, /** @type {CostRow[]} */ rows) => {
    const largest = Math.max(...rows.map(size), Number.MIN_VALUE);
    return h(`ol.${style}`, {}, rows.map((row) =>
      h("li", { title: `${count(row.turns, "turn")}, ${duration(row.seconds)}`, style: `--share: ${size(row) / largest}` },
        h("span", {}, style === "columns" ? row.key.slice("2027-".length) : row.key), h("i"), h("b", {}, label(row)))));
  };
  return h("div.costs", {},
    h("section.headline", {}, h("div", {},
      h("h1", {}, isPriced ? `${dollars(board.usd_today)} today` : "Time spent"),
      h("p", {}, isPriced ? `${dollars(costs.usd)} in all. On a subscription, dollars are estimates.` : "No runtime has reported a price."))),
    panel("By agent", null, bars("bars", costs.agent)),
    h("div", {},
      panel("By day", null, bars("columns", costs.day)),
      panel("By role", null, bars("bars", costs.capability)),
      panel("By model", null, bars("bars", costs.model))));
}
