// Small pieces that several screens use.

/** @import { Block, Board, Row, Stage } from "./types.d.ts" */
/** @import { Child } from "./dom.js" */
import { h } from "./dom.js";

const RUN_TAGS = { plain: "span", strong: "strong", emphasis: "em", code: "code" };
const BLOCK_TAGS = { paragraph: "p", heading: "h4", quote: "blockquote", code: "pre" };

/** @param {Block[]} blocks */
export function prose(blocks) {
  const block = (/** @type {Block} */ { kind, depth, marker, runs }) =>
    h(BLOCK_TAGS[kind], { "data-marker": marker ?? undefined, style: depth > 0 && `margin-left: ${depth * 1.4}em` },
      runs.map((run) => h(RUN_TAGS[run.style], {}, run.text)));
  return h("div.prose", {}, blocks.map(block));
}

/** @param {string} name */
export const words = (name) => name.replaceAll("_", " ");

/** @param {Stage} stage */
export const badge = (stage) => h(`span.badge.${stage}`, {}, words(stage));

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number | null} usd */
export const dollars = (usd) => (usd === null ? "" : `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`);

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${whole % 60}s`;
  return `${Math.floor(whole / 3600)}h ${Math.floor((whole % 3600) / 60)}m`;
}

const TIME = /** @type {const} */ ({ hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const CLOCKS = {
  today: new Intl.DateTimeFormat([], TIME),
  exact: new Intl.DateTimeFormat([], { ...TIME, second: "2-digit" }),
  earlier: new Intl.DateTimeFormat([], { ...TIME, month: "short", day: "numeric" }),
};

/** A time of day, and not an age, which would need a timer. @param {string | number} at */
export function clock(at, withSeconds = false) {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  return h("time", { datetime: date.toISOString() }, CLOCKS[withSeconds ? "exact" : isToday ? "today" : "earlier"].format(date));
}

/** Each name keeps its colour. @param {string} name */
export function avatar(name) {
  const hue = [...name].reduce((sum, letter) => (sum * 37 + letter.charCodeAt(0) * 11) % 360, 0);
  return h("span.avatar", { style: `--hue: ${hue}`, "aria-hidden": "true" }, name[0]);
}

/** @param {string} title @param {Child} note @param {Child[]} content */
export const panel = (title, note, ...content) =>
  h("section.panel", {}, h("header", {}, h("h2", {}, title), note), ...content);

/** @param {string} title @param {Child[]} content */
export const empty = (title, ...content) =>
  h("div.empty", {}, h("img", { src: "icon.svg", alt: "" }), h("h2", {}, title), ...content);

/** The rows of the review, in its order. @param {Board} board @returns {Row[]} */
export const reviewRows = (board) => board.review.flatMap((task) => board.rows.find((row) => row.task === task) ?? []);

/** @param {Board} board */
export const toReview = (board) => reviewRows(board).filter((row) => row.stage === "ready");

/** Has the page drawn again from fresh data. */
export const redraw = () => dispatchEvent(new Event("redraw"));

/**
 * Puts what a screen has chosen to show in the address, so that it stays when the list changes.
 * @param {string} screen @param {string | undefined} wanted @param {string | number | undefined} shown
 */
export function pin(screen, wanted, shown) {
  const address = (/** @type {typeof shown} */ item) => ["#", screen, item].filter(Boolean).join("/");
  if (location.hash === address(wanted)) history.replaceState(null, "", address(shown));
}
