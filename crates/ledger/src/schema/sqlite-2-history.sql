-- What finished tasks took, as JSON. `run` is empty for an import. They outlive a forgotten run.
CREATE TABLE samples (
    number INTEGER PRIMARY KEY,
    system TEXT NOT NULL COLLATE NOCASE,
    run    TEXT NOT NULL,
    key    TEXT NOT NULL,
    body   TEXT NOT NULL,
    UNIQUE (system, run, key)
) STRICT;

-- The ended runs whose samples have been taken, if they had any.
CREATE TABLE learned (run TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
