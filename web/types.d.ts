// The JSON of the API, as far as the page uses it. The Rust types of the same names are in src/report.

export type Stage =
  | "pending" | "running" | "waiting" | "needs_you" | "ready" | "landing"
  | "held" | "done" | "landed" | "failed" | "optional_failed" | "stopped" | "dropped";

export interface Action { action: string; task?: string; message?: number; tip?: string }
export interface Offer {
  request: Action;
  key: string;
  label: string;
  ask: { kind: "nothing" | "confirm" | "text" | "note"; prompt?: string };
}

export interface Block {
  kind: "paragraph" | "heading" | "quote" | "code";
  depth: number;
  marker: string | null;
  runs: { text: string; style: "plain" | "strong" | "emphasis" | "code" }[];
}

export interface Item {
  task: string | null;
  heading: string;
  text: Block[];
  choices: string[];
  offers: Offer[];
}

export interface Row {
  task: string;
  agent: string | null;
  capability: string | null;
  title: string;
  stage: Stage;
  depth: number;
  now: string;
  usd: number | null;
}

export interface Board {
  project: string;
  is_stalled: boolean;
  digest: string | null;
  inbox: Item[];
  review: string[];
  rows: Row[];
  hidden: number;
  running: number;
  queue: { branch: string; target: string; state: string; reason: string | null }[];
  usd_today: number;
  events: { at: string; agent: string | null; kind: string; text: string }[];
  others: { name: string; path: string; summary: string; needs_you: string[]; usd_today: number }[];
  sling: Offer;
  catch_up: Offer;
}

export interface Inspection {
  id: string;
  title: string;
  agent: string | null;
  worker: { capability: string; target: string; runtime: string; model: string | null } | null;
  turns: unknown[];
  stage: Stage;
  account: Block[];
  gate: { verdict: "passed" | "flaky" | "unchecked"; runs: string[] } | null;
  cautions: string[];
  usd: number | null;
  seconds: number;
  texts: { name: string; text: Block[] }[];
  transcript: { at: string | null; kind: string; text: Block[] }[];
  offers: Offer[];
  revision: string;
}

export interface Line {
  kind: "hunk" | "same" | "added" | "removed";
  number: number;
  text: string;
  pieces?: string[];
}
export interface File {
  path: string;
  renamed_from: string | null;
  status: "added" | "deleted" | "renamed" | "changed";
  note: string | null;
  added: number;
  removed: number;
  lines: Line[];
  omitted: number;
}
export interface Finding {
  kind: "deleted" | "skipped" | "weakened" | "changed";
  path: string;
  file: number;
  line: number;
  text: string;
}
export interface Changes { added: number; removed: number; findings: Finding[]; files: File[] }

export interface Thread {
  id: number;
  subject: string;
  is_unread: boolean;
  posts: { from: string; to: string; type: string; at: string; text: Block[] }[];
  offers: Offer[];
}

export interface Timeline {
  start: string;
  end: string;
  lanes: { task: string; agent: string; turns: { start: string; end: string; result: string }[] }[];
}

export interface TaskGraph {
  nodes: { task: string; column: number; row: number }[];
  edges: { from: string; to: string; is_child: boolean }[];
}

export interface CostRow { key: string; turns: number; unpriced_turns: number; seconds: number; usd: number | null }
export interface Costs { usd: number; day: CostRow[]; agent: CostRow[]; capability: CostRow[]; model: CostRow[] }

/** Draws the page at an address. `path` is what follows the screen's name there. */
export type Screen = (board: Board, path: string[]) => Promise<Element>;
