// A mock of GitHub's API on loopback, run in a bare repository. Every query is validated against GitHub's published
// schema and executed by it. It prints its port, and then answers one line for each order on stdin, until that closes.
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { Issue, Pull, Thread, VIEWER, actor, collaborators, comment, issues, jobs, nodes, page } from "./repository.mts";
import { pulls, register, settings, tip, tryGit } from "./repository.mts";

type Fields = Record<string, any>;
type Fault = { status: number; headers?: Record<string, string>; body: object };

const modules: string = process.argv[2];
const { buildClientSchema, graphqlSync }: typeof import("graphql") = createRequire(`${modules}/`)("graphql");
const published: Fields = JSON.parse(readFileSync(`${modules}/@octokit/graphql-schema/schema.json`, "utf8"));
const schema = buildClientSchema(published.data ?? published, { assumeValid: true });

const record = { requests: [] as string[], violations: [] as string[], stalled: 0 };
let fault: Fault | null = null;
/** The next request that holds this text takes effect, and is never answered. */
let stallOn: string | null = null;

function node<T>(id: string): T {
  if (!nodes.has(id)) throw new Error(`Could not resolve to a node with the global id of '${id}'`);
  return nodes.get(id) as T;
}

function numbered<T extends { number: number }>(items: T[], number: number): T {
  const item: T | undefined = items.find((other) => other.number === number);
  if (!item) throw new Error(`Could not resolve to an item with the number of ${number}.`);
  return item;
}

function open({ draft, ...fields }: Fields): Pull {
  if (!tip(fields.headRefName) || !tip(fields.baseRefName)) throw new Error("Head or base ref must be a branch");
  if (pulls.some((pull) => pull.state === "OPEN" && pull.headRefName === fields.headRefName)) {
    throw new Error("A pull request already exists");
  }
  const pull: Pull = register("PullRequest", Object.assign(new Pull(), fields, { isDraft: draft ?? false }));
  pull.headRefOid();
  pulls.push(pull);
  return pull;
}

function atHead({ pullRequestId, expectedHeadOid }: Fields): Pull {
  const pull: Pull = node(pullRequestId);
  if (expectedHeadOid !== pull.headRefOid()) throw new Error("Head branch was modified");
  if (settings.refusesMerge) throw new Error(settings.refusesMerge);
  return pull;
}

const repository = register("Repository", {
  squashMergeAllowed: true,
  mergeCommitAllowed: true,
  collaborators,
  pullRequest: ({ number }: Fields) => numbered(pulls, number),
  pullRequests: ({ headRefName }: Fields) => ({ nodes: pulls.filter((pull) => pull.headRefName === headRefName) }),
  issue: ({ number }: Fields) => numbered(issues, number),
  issueOrPullRequest: ({ number }: Fields) => numbered<Issue | Pull>([...issues, ...pulls], number),
  issues: ({ states, labels, first, after }: Fields) =>
    page(issues.filter((it) => (!states || states.includes(it.state)) && (!labels || labels.includes(it.label))), { first, after }),
});

const mutations: Record<string, (input: Fields) => unknown> = {
  createPullRequest: (input) => open(input),
  updatePullRequest: (input) => (node<Pull>(input.pullRequestId).baseRefName = input.baseRefName),
  markPullRequestReadyForReview: (input) => (node<Pull>(input.pullRequestId).isDraft = false),
  mergePullRequest: (input) => atHead(input).squash(),
  enqueuePullRequest: (input) => (atHead(input).isInMergeQueue = true),
  resolveReviewThread: (input) => (node<Thread>(input.threadId).isResolved = true),
  addPullRequestReviewThreadReply: (input) =>
    node<Thread>(input.pullRequestReviewThreadId).said.push(comment("PullRequestReviewComment", VIEWER, input.body)),
  addComment: (input) => node<Pull | Issue>(input.subjectId).said.push(comment("IssueComment", VIEWER, input.body)),
  addAssigneesToAssignable: (input) => node<Issue>(input.assignableId).assigned.push(...input.assigneeIds),
  removeAssigneesFromAssignable: (input) => (node<Issue>(input.assignableId).assigned = []),
  closeIssue: (input) => (node<Issue>(input.issueId).state = "CLOSED"),
};

const root: Fields = {
  viewer: { id: VIEWER, ...actor(VIEWER) },
  node: ({ id }: Fields) => node(id),
  repository: ({ owner, name }: Fields) => {
    if (`${owner}/${name}` !== "acme/app") throw new Error(`Could not resolve to a Repository with the name '${name}'.`);
    return repository;
  },
};
for (const [name, mutate] of Object.entries(mutations)) {
  root[name] = ({ input }: Fields) => ({ pullRequest: mutate(input) });
}

async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const [body, url] = [await text(request), new URL(request.url ?? "", "http://unknown")];
  const send = ({ status, headers, body }: Fault): void =>
    void response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  const job: string | undefined = /^\/repos\/acme\/app\/actions\/jobs\/(\d+)\/logs$/.exec(url.pathname)?.[1];
  record.requests.push(url.pathname === "/graphql" ? JSON.parse(body).query : `${request.method} ${url.pathname}`);
  if (fault) return send(fault);
  if (url.pathname === "/graphql") {
    const { query, variables }: Fields = JSON.parse(body);
    const result = graphqlSync({ schema, source: query, variableValues: variables, rootValue: root });
    // An error with no path is in the request itself, and the others named here are in what this mock returned.
    const broken = result.errors?.filter((error) => !error.path || /non-nullable|cannot represent/.test(error.message));
    record.violations.push(...(broken ?? []).map((error) => error.message));
    if (stallOn === null || !query.includes(stallOn)) return send({ status: 200, body: result });
    stallOn = null;
    record.stalled += 1;
  } else if (job !== undefined) {
    response.writeHead(302, { location: `http://logs.github.localhost/log/${job}` }).end();
  } else if (url.pathname.startsWith("/log/")) {
    const output: string | null = tryGit("show", `${jobs[Number(url.pathname.slice(5))]}:BUG`);
    response.writeHead(200, { "content-type": "text/plain" }).end(`${output}\n##[error]Exit code 1.\nCleaning up\n`);
  } else if (request.method === "POST" && /^\/repos\/acme\/app\/actions\/runs\/\d+\/rerun-failed-jobs$/.test(url.pathname)) {
    send({ status: 201, body: {} });
  } else {
    record.violations.push(`no such route: ${request.method} ${url}`);
    send({ status: 404, body: { message: "Not Found" } });
  }
}

/** What the people and the machines at GitHub's end do. */
const orders: Record<string, (order: Fields) => unknown> = {
  look: () => ({ ...record, pulls, issues }),
  set: (order) => Object.assign(settings, order),
  fault: (order) => (fault = order.status ? (order as Fault) : null),
  stall: (order) => (stallOn = order.on),
  open: (order) => open(order).number,
  edit: ({ number, ...fields }) => Object.assign(numbered(pulls, number), fields).number,
  squash: (order) => numbered(pulls, order.number).squash(),
  comment: ({ number, by, body }) => numbered(pulls, number).said.push(comment("IssueComment", by, body)),
  review: ({ number, by, body, state }) => numbered(pulls, number).verdicts.push(comment("PullRequestReview", by, body, state)),
  thread: ({ number, comments }) => {
    const thread: Thread = register("PullRequestReviewThread", new Thread());
    thread.said = comments.map(([by, body, state]: string[]) => comment("PullRequestReviewComment", by, body, state));
    numbered(pulls, number).threads.push(thread);
  },
  issue: ({ by, comments, ...fields }) => {
    const said = (comments ?? []).map(([by, body]: string[]) => comment("IssueComment", by, body));
    issues.push(register("Issue", Object.assign(new Issue(), fields, { author: actor(by), said })));
  },
};

const server = createServer(serve).listen(0, "127.0.0.1", async () => {
  console.log((server.address() as AddressInfo).port);
  for await (const line of createInterface({ input: process.stdin })) {
    const [name, order]: [string, Fields] = JSON.parse(line);
    console.log(JSON.stringify(orders[name](order) ?? null));
  }
  process.exit(0);
});
