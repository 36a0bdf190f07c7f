// Chooses the screen from the address, draws it after each change, and handles the keys.

/** @import { Board, Screen } from "./types.d.ts" */
import { button, showDialog } from "./actions.js";
import { call, listen } from "./api.js";
import { taskPage } from "./card.js";
import { costs, graph, timeline } from "./charts.js";
import { byId, h, update } from "./dom.js";
import { mail } from "./mail.js";
import { now } from "./now.js";
import { empty, toReview } from "./parts.js";
import { review } from "./review.js";

/** @type {Map<string, Screen>} */
const TABS = new Map(Object.entries({ now, review, graph, timeline, mail, costs }));
const SCROLL_STEP = 80;
const KEYS = [
  ["1 … 6", "Change the screen"], ["j k", "Select, or scroll"], ["n p", "Next and previous card"],
  ["] [", "Next and previous file"], ["t", "Next test warning"], ["/", "Filter the agents"], ["s", "Sling a new task"],
  ["l", "Land"], ["b", "Send back"], ["u", "Undo a landing"], ["r", "Reply, or write"], ["y x", "Approve, reject"],
  ["a", "Attach in tmux"], ["S X d", "Start or try again, stop, drop"],
];

let isLive = true;
let isDrawing = false;
let isStale = false;
let shownPage = "";

/** Changes that come while it is at work make it go round once more. */
async function draw() {
  isStale = true;
  if (isDrawing) return;
  isDrawing = true;
  while (isStale) {
    isStale = false;
    // oxlint-disable-next-line no-await-in-loop
    await drawOnce().catch(showFailure);
  }
  isDrawing = false;
}

async function drawOnce() {
  /** @type {Board} */
  const board = await call("board");
  const [, name, ...path] = location.hash.split("/");
  const screen = name === "task" ? taskPage : (TABS.get(name) ?? now);
  const content = await screen(board, path).catch(failure);
  update(byId("top"), topBar(board, screen));
  update(byId("screen"), [content]);
  const waiting = board.inbox.length + toReview(board).length;
  document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${board.project} · sw`;
  if (shownPage !== location.hash) {
    scrollTo(0, 0);
    document.querySelector(".stack [aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
  shownPage = location.hash;
}

/** @param {Error} error */
const failure = (error) => empty("This cannot be shown", h("p", { role: "alert" }, error.message));

/** @param {Error} error */
function showFailure(error) {
  // This is how `fetch` says that nobody answered. What is on the page is still worth reading.
  const isGone = error instanceof TypeError && !isLive;
  document.body.classList.toggle("offline", isGone);
  if (!isGone) update(byId("screen"), [failure(error)]);
}

/** @param {Board} board @param {Screen} current */
function topBar(board, current) {
  document.body.classList.remove("offline");
  const counts = new Map([["now", board.inbox.length], ["review", toReview(board).length]]);
  const tabs = [...TABS].map(([name, screen], place) =>
    h("a", { href: `#/${name}`, "aria-current": screen === current && "page", "data-hotkey": place + 1 },
      name, Boolean(counts.get(name)) && h(`span.count.for-${name}`, {}, counts.get(name))));
  return [
    h("a.brand", { href: "#/" }, h("img", { src: "icon.svg", alt: "sw" }), board.project),
    h("nav.tabs", { "aria-label": "Screens" }, tabs),
    h("div.tools", {},
      board.running > 0 && h("span.badge.running", {}, `${board.running} running`),
      h("button.quiet", { "aria-label": "Switch between light and dark", onclick: switchTheme }, "◐"),
      h("button.quiet.help", { "aria-label": "Keys", "data-hotkey": "?", onclick: showKeys }, "?"),
      button(board.sling, "")),
  ];
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  localStorage.setItem("theme", style.colorScheme);
}

function showKeys() {
  showDialog("Keys", h("dl.keys", {}, KEYS.map(([keys, what]) =>
    [h("dt", {}, keys.split(" ").map((key) => (key === "…" ? key : h("kbd", {}, key)))), h("dd", {}, what)])));
}

/** @param {string} selector */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);

/** @param {number} by */
function step(by) {
  const stops = location.hash.startsWith("#/task") ? [] : all("[data-stop]");
  if (stops.length === 0) return (document.querySelector(".transcript") ?? window).scrollBy(0, by * SCROLL_STEP);
  const place = stops.findIndex((stop) => stop.contains(document.activeElement));
  stops[Math.max(place + by, 0)]?.focus();
}

/** @param {number} by */
function stepToFile(by) {
  const offset = (/** @type {HTMLElement} */ file) => file.getBoundingClientRect().top - parseFloat(getComputedStyle(file).scrollMarginTop);
  all(".file").filter((file) => offset(file) * by > 2).at(by > 0 ? 0 : -1)?.scrollIntoView();
}

function stepToFinding() {
  const findings = all(".finding");
  const next = findings[(findings.indexOf(/** @type {HTMLElement} */ (document.activeElement)) + 1) % findings.length];
  next?.focus({ preventScroll: true });
  next?.click();
}

/** @type {Record<string, () => void>} */
const MOVES = { j: () => step(1), k: () => step(-1), "]": () => stepToFile(1), "[": () => stepToFile(-1), t: stepToFinding };

/** A key presses the button that shows it. A button in a list counts only while its item has the focus. @param {string} key */
function press(key) {
  const candidates = all("[data-hotkey]").filter((element) => element.dataset.hotkey === key);
  const target = candidates.find((element) => element.closest("[data-stop]")?.contains(document.activeElement))
    ?? candidates.find((element) => !element.closest("[data-stop]"));
  if (target instanceof HTMLInputElement) target.focus();
  else target?.click();
  return Boolean(target);
}

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (target instanceof HTMLInputElement) {
    if (key === "Enter" || key === "Escape") target.blur();
  } else if (Object.hasOwn(MOVES, key)) MOVES[key]();
  // A key that is held down must not land one task after another.
  else if (!event.repeat && press(key)) event.preventDefault();
});

document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
addEventListener("hashchange", draw);
addEventListener("redraw", draw);
listen((isConnected) => {
  isLive = isConnected;
  void draw();
});
