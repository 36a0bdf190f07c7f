// The buttons for what the server offers, and the dialogs behind them.

/** @import { Offer } from "./types.d.ts" */
/** @import { Child } from "./dom.js" */
import { call } from "./api.js";
import { byId, h } from "./dom.js";
import { redraw } from "./parts.js";

const TOAST_MILLISECONDS = 5000;
/** What has been typed and not sent, by action. @type {Map<string, string>} */
const drafts = new Map();
let isBusy = false;

/** It stays until it is clicked if it is an error, or something to copy. @param {string} text @param {string} kind */
function toast(text, kind) {
  const close = h("button.quiet", { "aria-label": "Close", onclick: () => element.remove() }, "×");
  const element = h(`div.toast.${kind}`, {}, h("span", {}, text), close);
  byId("toasts").replaceChildren(element);
  if (kind === "passing") setTimeout(() => element.remove(), TOAST_MILLISECONDS);
}

/** @param {Offer} offer @param {string} text */
async function send(offer, text) {
  if (isBusy) throw new Error("the last action is still under way");
  isBusy = true;
  document.body.ariaBusy = "true";
  try {
    /** @type {{message: string, tmux?: string}} */
    const done = await call("actions", { ...offer.request, text });
    toast(done.message, done.tmux ? "lasting" : "passing");
    dispatchEvent(new CustomEvent("acted", { detail: offer.request }));
  } finally {
    isBusy = false;
    document.body.ariaBusy = null;
    redraw();
  }
}

/** @param {Offer} offer */
export const sendAtOnce = (offer, text = "") => send(offer, text).catch((error) => toast(error.message, "error"));

/** @param {string} title @param {Child[]} content */
export function showDialog(title, ...content) {
  const dialog = /** @type {HTMLDialogElement} */ (h("dialog", { "aria-label": title, closedby: "any" }, h("h2", {}, title), ...content));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks whatever the offer needs, and sends it. Closing the dialog keeps the text, and `more` is added to it.
 * @param {Offer} offer @param {string} subject What it is done to.
 */
export function begin(offer, subject, more = "") {
  const { kind, prompt } = offer.ask;
  if (kind === "nothing") return void sendAtOnce(offer);
  const key = JSON.stringify(offer.request);
  const field = /** @type {HTMLTextAreaElement} */ (h("textarea", { rows: 5, "aria-label": prompt, placeholder: prompt, required: kind === "text" }));
  field.value = [drafts.get(key), more].filter(Boolean).join("\n");
  field.addEventListener("input", () => drafts.set(key, field.value));
  const problem = h("p.problem", { role: "alert" });
  const submit = async () => {
    if (kind === "text" && !field.reportValidity()) return;
    try {
      await send(offer, field.value);
      drafts.delete(key);
      dialog.close();
    } catch (error) {
      problem.textContent = /** @type {Error} */ (error).message;
    }
  };
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    void submit();
  });
  const isQuestion = kind === "confirm";
  const dialog = showDialog([offer.label, subject].filter(Boolean).join(" · "),
    isQuestion ? h("p", {}, prompt) : field,
    problem,
    h("footer", {},
      !isQuestion && h("small", {}, "Enter sends, Shift+Enter adds a line, Esc keeps the draft."),
      h("button", { onclick: () => dialog.close() }, "Cancel"),
      h("button.primary", { autofocus: isQuestion, onclick: submit }, offer.label)));
  field.setSelectionRange(field.value.length, field.value.length);
}

/** @param {Offer} offer @param {string} subject */
export function button(offer, subject, style = "plain") {
  return h(`button.${style}.${offer.request.action}`, { "data-hotkey": offer.key, "aria-keyshortcuts": offer.key, onclick: () => begin(offer, subject) },
    offer.label, h("kbd", { "aria-hidden": "true" }, offer.key));
}

/** The first is the likeliest, and stands out. @param {Offer[]} offers @param {string} subject */
export const buttons = (offers, subject) =>
  offers.map((offer, place) => button(offer, subject, place === 0 && offer.request.action !== "undo" ? "primary" : "plain"));
