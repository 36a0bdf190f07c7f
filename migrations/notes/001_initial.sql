-- A book of notes. The project and the user each have one, apart from the store, whose schema every hook parses.

CREATE TABLE notes (
    id INTEGER PRIMARY KEY,
    text TEXT NOT NULL,
    -- The text less what does not tell two notes apart.
    gist TEXT NOT NULL UNIQUE,
    labels TEXT NOT NULL,
    state TEXT NOT NULL,
    author TEXT NOT NULL,
    times INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

-- These two index only the active notes.
CREATE VIRTUAL TABLE words USING fts5(text, tokenize = 'porter unicode61', content = '', contentless_delete = 1);
CREATE TABLE keys (key TEXT NOT NULL, note INTEGER NOT NULL, PRIMARY KEY (key, note)) STRICT, WITHOUT ROWID;

-- Only a project's book has rows here, for the user's notes too, since an agent cannot write the user's book.
CREATE TABLE marks (
    note TEXT NOT NULL,
    author TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (note, author)
) STRICT, WITHOUT ROWID;
