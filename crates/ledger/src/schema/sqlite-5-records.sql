-- What belongs to no run, as JSON. `number` orders those of a kind, and `expires` is in seconds.
CREATE TABLE records (
    kind    TEXT NOT NULL,
    number  INTEGER NOT NULL,
    key     TEXT NOT NULL,
    expires INTEGER NOT NULL,
    body    TEXT NOT NULL,
    UNIQUE (kind, number),
    UNIQUE (kind, key)
) STRICT;
CREATE INDEX records_by_expiry ON records (kind, expires);
