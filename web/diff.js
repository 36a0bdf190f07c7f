// A diff, and what it does to tests.

/** @import { Changes, File, Finding, Line } from "./types.d.ts" */
/** @typedef {((place: string) => void) | undefined} Comment Starts a comment on a line, where one can be made. */
import { byId, h } from "./dom.js";
import { count } from "./parts.js";

const FINDINGS = { deleted: "Test deleted", skipped: "Test skipped", weakened: "Check removed", changed: "Check changed" };
const SIGNS = { hunk: "", same: " ", added: "+", removed: "−" };

/** @param {{added: number, removed: number}} size */
export const lineCounts = ({ added, removed }) =>
  h("span.counts", {}, h("ins", {}, `+${added}`), " ", h("del", {}, `−${removed}`));

/** @param {string} id */
function reveal(id) {
  const element = byId(id);
  element.closest("details")?.setAttribute("open", "");
  element.scrollIntoView({ block: element.matches("details") ? "start" : "center" });
}

/** @param {Finding} finding @param {Changes} changes */
export function findingLink(finding, changes) {
  const isShown = finding.line < changes.files[finding.file].lines.length;
  const id = isShown ? `line-${finding.file}-${finding.line}` : `file-${finding.file}`;
  return h("li", {}, h(`button.finding.${finding.kind}`, { onclick: () => reveal(id) },
    h("b", {}, FINDINGS[finding.kind]), h("code", {}, finding.text), h("small", {}, finding.path)));
}

/** @param {Changes} changes @param {Comment} comment */
export function diff(changes, comment) {
  const link = (/** @type {File} */ file, /** @type {number} */ place) =>
    h("button.quiet", { onclick: () => reveal(`file-${place}`) }, file.path, lineCounts(file));
  return [
    changes.files.length > 2 && h("nav.files", { "aria-label": "Files" }, changes.files.map(link)),
    ...changes.files.map((file, place) => fileDiff(file, place, changes.findings.filter((it) => it.file === place), comment)),
  ];
}

/** @param {File} file @param {number} place @param {Finding[]} findings @param {Comment} comment */
function fileDiff(file, place, findings, comment) {
  const status = file.renamed_from ? `was ${file.renamed_from}` : file.status !== "changed" && file.status;
  const row = (/** @type {Line} */ line, /** @type {number} */ index) => {
    const [id, finding] = [`line-${place}-${index}`, findings.find((it) => it.line === index)];
    if (line.kind === "hunk") return h("div.line.hunk", { id }, line.number > 1 && [h("span", {}, "⋯"), h("code", {}, line.text)]);
    const onclick = comment && (() => comment(`${file.path}:${line.number}${line.kind === "removed" ? " (removed)" : ""}: `));
    return h(`div.line.${line.kind}`, { id, "data-finding": finding && FINDINGS[finding.kind] },
      h(comment ? "button" : "span", { onclick, tabindex: comment && -1, title: comment && "Comment on this line", "data-number": line.number }),
      h("code", { "data-sign": SIGNS[line.kind] }, marked(line)));
  };
  return h("details.file", { id: `file-${place}`, open: true },
    h("summary", {}, h("code", {}, file.path), [status, file.note].map((note) => note && h("span.tag", {}, note)), lineCounts(file)),
    h("div.lines", { style: `--lines: ${file.lines.length}` }, file.lines.map(row)),
    file.omitted > 0 && h("p.note", {}, `${count(file.omitted, "more line")} not shown. `, h("code", {}, "sw diff"), " has all."));
}

/** @param {Line} line */
function marked({ text, pieces }) {
  return (pieces ?? [text]).map((piece, place) => (place % 2 === 1 ? h("mark", {}, piece) : piece));
}
