-- Every process parses this schema when it opens the store, the mail hook included, so it is kept small.
-- Times are milliseconds since the Unix epoch. The JSON columns hold the types of the same name in src/model.

CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE tasks (
    id INTEGER PRIMARY KEY,
    title TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT,
    parent INTEGER,
    agent TEXT UNIQUE COLLATE NOCASE,
    settled INTEGER NOT NULL DEFAULT 1,
    -- 1 if the scheduler must look at the row, 2 if it is in line for a free slot, and 0 for finished history.
    live INTEGER NOT NULL DEFAULT 0,
    slot INTEGER,
    -- The task's own spending and that of all below it.
    spent_usd REAL NOT NULL DEFAULT 0,
    unpriced_tokens INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    orders TEXT,
    progress TEXT,
    node TEXT,
    body TEXT NOT NULL
);
CREATE INDEX tasks_live ON tasks (live) WHERE live;
CREATE INDEX tasks_state ON tasks (state, updated_at, created_at);
CREATE INDEX tasks_parent ON tasks (parent) WHERE parent IS NOT NULL;

CREATE TABLE edges (task INTEGER, after INTEGER, PRIMARY KEY (task, after)) WITHOUT ROWID;
CREATE INDEX edges_after ON edges (after);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    concurrency INTEGER NOT NULL,
    cap_usd REAL,
    spent_usd REAL NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    terms TEXT NOT NULL
);

-- The tasks that belong to a run. One that an expansion has replaced has no name.
CREATE TABLE nodes (
    task INTEGER PRIMARY KEY,
    run INTEGER NOT NULL,
    name TEXT,
    is_gate INTEGER NOT NULL,
    -- `unmet` counts the parents whose `clears` is below this node's `needs`. Both hold a Clearance.
    needs INTEGER NOT NULL,
    clears INTEGER NOT NULL DEFAULT 0,
    unmet INTEGER NOT NULL DEFAULT 0,
    dormant INTEGER NOT NULL DEFAULT 0,
    lane TEXT,
    base TEXT,
    spec TEXT NOT NULL,
    UNIQUE (run, name)
);
CREATE INDEX nodes_ready ON nodes (run, is_gate) WHERE dormant AND unmet = 0;
CREATE INDEX nodes_lane ON nodes (lane) WHERE lane IS NOT NULL;

CREATE TABLE documents (id INTEGER PRIMARY KEY, task INTEGER, round INTEGER, attempt INTEGER, passed INTEGER, text TEXT);
CREATE INDEX documents_task ON documents (task);

CREATE TABLE turns (
    id INTEGER PRIMARY KEY,
    task INTEGER NOT NULL,
    token TEXT NOT NULL,
    cause TEXT NOT NULL,
    runtime TEXT NOT NULL,
    model TEXT,
    pid INTEGER,
    tmux TEXT,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    interrupt TEXT,
    outcome TEXT,
    judged INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX turns_task ON turns (task);
-- No task ever has two turns under way.
CREATE UNIQUE INDEX turns_open ON turns (task) WHERE NOT judged;

CREATE TABLE spending (
    day TEXT,
    turn INTEGER,
    model TEXT,
    input_tokens INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    usd REAL,
    PRIMARY KEY (day, turn, model)
) WITHOUT ROWID;

CREATE TABLE pauses (runtime TEXT PRIMARY KEY, until INTEGER, reason TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE slots (id INTEGER PRIMARY KEY, state TEXT NOT NULL, task INTEGER, is_saved INTEGER NOT NULL DEFAULT 0);
CREATE INDEX slots_state ON slots (state);

CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    recipient TEXT NOT NULL,
    sender TEXT NOT NULL,
    type TEXT NOT NULL,
    priority TEXT NOT NULL,
    thread INTEGER,
    wakes INTEGER NOT NULL,
    unanswered INTEGER NOT NULL,
    -- How many messages led to this one, each prompted by the last, with no person in between.
    hops INTEGER NOT NULL,
    read INTEGER NOT NULL DEFAULT 0,
    delivered_bytes INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    subject TEXT NOT NULL,
    payload TEXT,
    body TEXT NOT NULL
);
CREATE INDEX messages_inbox ON messages (recipient, read);
CREATE INDEX messages_escalations ON messages (recipient) WHERE type = 'escalation' AND NOT read;
CREATE INDEX messages_unanswered ON messages (sender) WHERE unanswered;

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    task INTEGER,
    kind TEXT NOT NULL,
    trouble INTEGER NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX events_task ON events (task);
CREATE INDEX events_trouble ON events (id) WHERE trouble;

CREATE TABLE landings (
    id INTEGER PRIMARY KEY,
    task INTEGER,
    branch TEXT NOT NULL,
    state TEXT NOT NULL,
    tier TEXT,
    reason TEXT,
    commit_id TEXT,
    resolver INTEGER,
    request TEXT NOT NULL,
    course TEXT NOT NULL
);
CREATE INDEX landings_state ON landings (state);
CREATE INDEX landings_task ON landings (task);
CREATE INDEX landings_branch ON landings (branch);
CREATE INDEX landings_resolver ON landings (resolver) WHERE resolver IS NOT NULL;

-- The paths that a task has changed so far, and the tasks that it has been told it collides with, as JSON lists.
CREATE TABLE drafts (task INTEGER PRIMARY KEY, paths TEXT NOT NULL, told TEXT NOT NULL);

-- The trees that have passed a list of gates in a clean worktree.
CREATE TABLE green (tree TEXT, commands TEXT, PRIMARY KEY (tree, commands)) WITHOUT ROWID;

-- The pull requests of tasks that have not landed. `moving` says that one will get further unaided.
CREATE TABLE pulls (task INTEGER PRIMARY KEY, moving INTEGER NOT NULL, record TEXT NOT NULL);

-- The issues that are claimed in a tracker, until they have been closed or given back.
CREATE TABLE tickets (task INTEGER PRIMARY KEY, issue TEXT NOT NULL, failed INTEGER NOT NULL);
