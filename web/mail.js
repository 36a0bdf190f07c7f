// Mail, by conversation.

/** @import { Screen, Thread } from "./types.d.ts" */
import { buttons } from "./actions.js";
import { call } from "./api.js";
import { h } from "./dom.js";
import { avatar, clock, empty, pin, prose, words } from "./parts.js";

/** @type {Screen} */
export async function mail(_board, [wanted]) {
  /** @type {{threads: Thread[]}} */
  const { threads } = await call("mail");
  if (threads.length === 0) return empty("No mail yet", h("p", {}, "What agents write to you and to each other shows up here."));
  const open = threads.find((thread) => String(thread.id) === wanted) ?? threads[0];
  pin("mail", wanted, open.id);
  const link = (/** @type {Thread} */ thread) =>
    h("a", { href: `#/mail/${thread.id}`, "aria-current": thread === open && "page", "data-stop": "", "data-unread": thread.is_unread },
      h("span.title", {}, thread.subject),
      h("small", {}, `${thread.posts[0].from} → ${thread.posts[0].to}`, clock(thread.posts[thread.posts.length - 1].at)));
  return h("div.review", {},
    h("nav.stack", { "aria-label": "Threads" }, h("header", {}, h("h2", {}, "Mail")), h("div", {}, threads.map(link))),
    h("article.card", { "data-id": open.id },
      h("header.card-head", {}, h("h1", {}, open.subject)),
      h("div.card-body", {}, open.posts.map((post) =>
        h("section.post", { "data-mine": post.from === "human" },
          h("header", {}, avatar(post.from), h("b", {}, post.from), `to ${post.to}`, h("span.tag", {}, words(post.type)), clock(post.at)),
          prose(post.text)))),
      h("footer.action-bar", {}, h("div.buttons", {}, buttons(open.offers, open.subject)))));
}
