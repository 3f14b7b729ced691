-- What runs remember for later ones. Times are in microseconds.
CREATE TABLE notes (
    repository BLOB NOT NULL,
    namespace  TEXT NOT NULL,
    is_long    INTEGER NOT NULL,
    run        TEXT NOT NULL,
    seq        INTEGER NOT NULL,
    micros     INTEGER NOT NULL,
    expires    INTEGER NOT NULL,
    text       TEXT NOT NULL,
    UNIQUE (repository, namespace, is_long, run, seq)
) STRICT;

-- The facts that agents proposed. One that was decided stays, so that it is not asked again.
CREATE TABLE proposals (
    repository BLOB NOT NULL,
    id         TEXT NOT NULL,
    run        TEXT NOT NULL,
    topic      TEXT NOT NULL,
    content    TEXT NOT NULL,
    is_open    INTEGER NOT NULL,
    UNIQUE (repository, id)
) STRICT;
