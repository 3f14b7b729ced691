-- How each attempt that the router chose an arm for went, as JSON. They outlive a forgotten run.
CREATE TABLE lessons (
    number INTEGER PRIMARY KEY,
    run    TEXT NOT NULL,
    place  INTEGER NOT NULL,
    lane   TEXT NOT NULL,
    body   TEXT NOT NULL,
    UNIQUE (run, place)
) STRICT;
CREATE INDEX lessons_by_lane ON lessons (lane, number);
