// One repository on a make-believe GitHub. Its branches are those of a real bare repository, and its objects have the
// field names of GitHub's schema, which supplies the types.
import { execFileSync, spawnSync } from "node:child_process";

type Paging = { first: number; after?: string };
type Actor = { __typename: string; login: string };
export type Item = { id: string; __typename: string; [field: string]: unknown };

/** Far fewer than are asked for, so that every list is read in pages. */
const PAGE_SIZE: number = 2;
export const VIEWER: string = "me";
const PERMISSIONS: Record<string, string> = { me: "ADMIN", writer: "WRITE", reader: "READ" };
const SITE: string = "http://github.localhost/acme/app";

export const nodes: Map<string, Item> = new Map();
export const pulls: Pull[] = [];
export const issues: Issue[] = [];
export const settings = {
  /** With `file`, a commit is red if it has a file named BUG, whose content is then the log. */
  checks: "file" as "file" | "none" | "pending",
  needsReview: false,
  hasQueue: false,
  deletesBranches: false,
  refusesMerge: "",
};
/** The commits that checks have run on. A job's id is its place here. */
export const jobs: string[] = [];

export function git(...args: string[]): string {
  return execFileSync("git", args, { encoding: "utf8" }).trimEnd();
}

export function tryGit(...args: string[]): string | null {
  const result = spawnSync("git", args, { encoding: "utf8" });
  return result.status === 0 ? result.stdout.trimEnd() : null;
}

export function tip(branch: string): string | null {
  return tryGit("rev-parse", "--verify", "--quiet", `refs/heads/${branch}`);
}

export function page<T>(items: T[], { first, after }: Paging): object {
  if (!(first >= 1 && first <= 100)) throw new Error("`first` must be between 1 and 100");
  const start: number = Number(after ?? 0);
  const end: number = start + Math.min(first, PAGE_SIZE);
  return { nodes: items.slice(start, end), pageInfo: { hasNextPage: end < items.length, endCursor: String(end) } };
}

export function register<T extends object>(__typename: string, fields: T): T & Item {
  const item = Object.assign(fields, { __typename, id: `${__typename}_${nodes.size}` }) as T & Item;
  nodes.set(item.id, item);
  return item;
}

/** `NAME[bot]` is an app, and `NAME[imported]` the stand-in for an account that was imported from elsewhere. */
export function actor(name: string): Actor {
  const [login, mark] = name.split("[");
  return { __typename: { "bot]": "Bot", "imported]": "Mannequin" }[mark] ?? "User", login };
}

export function comment(kind: string, by: string, body: string, state: string = "SUBMITTED"): Item {
  const url: string = `${SITE}/comments/${nodes.size}`;
  return register(kind, { author: actor(by), body, state, url, viewerDidAuthor: by === VIEWER });
}

export function collaborators({ login }: { login: string }): object {
  return { edges: login in PERMISSIONS ? [{ permission: PERMISSIONS[login], node: actor(login) }] : [] };
}

function rollup(commit: string): Item {
  jobs.push(commit);
  const run = (name: string, conclusion: () => string | null, startedAt: string): Item =>
    register("CheckRun", {
      name,
      conclusion: () => (settings.checks === "pending" ? null : conclusion()),
      startedAt,
      databaseId: jobs.length - 1,
      detailsUrl: `${SITE}/actions/runs/1`,
      checkSuite: { workflowRun: { databaseId: jobs.length - 1, event: "pull_request", workflow: { name: "CI" } } },
    });
  const isRed: boolean = tryGit("cat-file", "-e", `${commit}:BUG`) !== null;
  const contexts: Item[] = [
    register("StatusContext", { context: "licence", state: "SUCCESS" }),
    run("test", () => "CANCELLED", "2020-01-01T00:00:00Z"),
    run("test", () => (isRed ? "FAILURE" : "SUCCESS"), "2020-01-01T00:01:00Z"),
  ];
  return register("StatusCheckRollup", { commit: { oid: commit }, contexts: (paging: Paging) => page(contexts, paging) });
}

export class Thread {
  id: string = "";
  isResolved: boolean = false;
  path: string = "README.md";
  line: number = 1;
  said: Item[] = [];

  comments(paging: Paging): object {
    return page(this.said, paging);
  }
}

export class Pull {
  id: string = "";
  number: number = pulls.length + 1;
  url: string = `${SITE}/pull/${this.number}`;
  state: string = "OPEN";
  title: string = "";
  body: string = "";
  author: Actor = actor(VIEWER);
  isDraft: boolean = false;
  isCrossRepository: boolean = false;
  isInMergeQueue: boolean = false;
  mergeStateStatus: string = "UNKNOWN";
  headRefName: string = "";
  baseRefName: string = "";
  mergeCommit: { oid: string } | null = null;
  threads: Thread[] = [];
  said: Item[] = [];
  verdicts: Item[] = [];
  #head: string = "";
  #rollups: Map<string, Item> = new Map();

  headRefOid(): string {
    if (this.state === "OPEN") this.#head = tip(this.headRefName) ?? this.#head;
    return this.#head;
  }

  #mergedTree(): string | null {
    return tryGit("merge-tree", "--write-tree", `refs/heads/${this.baseRefName}`, this.headRefOid());
  }

  mergeable(): string {
    if (this.state !== "OPEN") return "UNKNOWN";
    return this.#mergedTree() === null ? "CONFLICTING" : "MERGEABLE";
  }

  isMergeQueueEnabled(): boolean {
    return settings.hasQueue;
  }

  #opinions(): Item[] {
    const writers = this.verdicts.filter((review) => PERMISSIONS[(review.author as Actor).login] === "WRITE");
    const opinions = writers.filter((review) => review.state !== "COMMENTED" && review.state !== "PENDING");
    return [...new Map(opinions.map((review) => [(review.author as Actor).login, review])).values()];
  }

  reviewDecision(): string | null {
    if (!settings.needsReview) return null;
    return this.#opinions().some((review) => review.state === "APPROVED") ? "APPROVED" : "REVIEW_REQUIRED";
  }

  latestOpinionatedReviews(paging: Paging & { writersOnly: boolean }): object {
    return page(paging.writersOnly ? this.#opinions() : this.verdicts, paging);
  }

  reviews(paging: Paging): object {
    return page(this.verdicts, paging);
  }

  reviewThreads(paging: Paging): object {
    return page(this.threads, paging);
  }

  comments(paging: Paging): object {
    return page(this.said, paging);
  }

  statusCheckRollup(): Item | null {
    if (settings.checks === "none") return null;
    const head: string = this.headRefOid();
    if (!this.#rollups.has(head)) this.#rollups.set(head, rollup(head));
    return this.#rollups.get(head) ?? null;
  }

  squash(): void {
    const [tree, base] = [this.#mergedTree(), tip(this.baseRefName)];
    if (this.state !== "OPEN" || this.isDraft || !tree || !base) throw new Error("Pull Request is not mergeable");
    const oid: string = git("commit-tree", tree, "-p", base, "-m", `${this.title} (#${this.number})`);
    git("update-ref", `refs/heads/${this.baseRefName}`, oid, base);
    Object.assign(this, { state: "MERGED", mergeCommit: { oid }, isInMergeQueue: false });
    if (!settings.deletesBranches) return;
    git("update-ref", "-d", `refs/heads/${this.headRefName}`);
    for (const child of pulls.filter((pull) => pull.state === "OPEN" && pull.baseRefName === this.headRefName)) {
      child.baseRefName = this.baseRefName;
    }
  }
}

export class Issue {
  id: string = "";
  number: number = 100 + issues.length;
  url: string = `${SITE}/issues/${this.number}`;
  state: string = "OPEN";
  title: string = "";
  body: string = "";
  label: string = "";
  author: Actor = actor(VIEWER);
  assigned: string[] = [];
  said: Item[] = [];

  assignees(paging: Paging): object {
    return page(this.assigned.map((login) => ({ id: login, ...actor(login) })), paging);
  }

  comments(paging: Paging): object {
    return page(this.said, paging);
  }
}
