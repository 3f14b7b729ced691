CREATE TABLE runs (
    number     INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    repository BLOB NOT NULL,
    head_seq   INTEGER NOT NULL,
    head_hash  TEXT,
    public_key TEXT NOT NULL DEFAULT '',
    signature  TEXT NOT NULL DEFAULT ''
) STRICT;

-- `body` is the canonical JSON that is hashed. `task` and `trace` only help to find it.
CREATE TABLE events (
    run   INTEGER NOT NULL REFERENCES runs,
    seq   INTEGER NOT NULL,
    task  TEXT,
    trace INTEGER NOT NULL,
    body  TEXT NOT NULL,
    UNIQUE (run, seq)
) STRICT;
CREATE INDEX decisive_events ON events (run, seq) WHERE NOT trace;
CREATE INDEX task_events ON events (run, task, seq) WHERE NOT trace;

-- What each call is charged, as its events say. It outlives a forgotten run.
CREATE TABLE charges (
    run    TEXT NOT NULL,
    call   INTEGER NOT NULL,
    second INTEGER NOT NULL,
    nanos  INTEGER NOT NULL,
    open   INTEGER NOT NULL,
    PRIMARY KEY (run, call)
) STRICT, WITHOUT ROWID;
CREATE INDEX charges_by_time ON charges (second);

-- The calls that wait for money, in the order in which they came.
CREATE TABLE waiting (
    ticket INTEGER PRIMARY KEY AUTOINCREMENT,
    run    TEXT NOT NULL,
    lane   TEXT NOT NULL,
    nanos  INTEGER NOT NULL
) STRICT;

-- A blob is a list of chunks, as big-endian numbers.
CREATE TABLE blobs (digest TEXT PRIMARY KEY, chunks BLOB NOT NULL) STRICT;
CREATE TABLE chunks (number INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, zstd BLOB NOT NULL) STRICT;
