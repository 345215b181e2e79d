CREATE TABLE campaigns (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    file_name TEXT NOT NULL,
    study TEXT NOT NULL,
    -- A u64, reinterpreted as an i64.
    seed INTEGER NOT NULL,
    samples INTEGER NOT NULL,
    until_db1 INTEGER NOT NULL,
    state TEXT NOT NULL,
    error TEXT,
    -- Submission sequence number. The latest campaign has the largest.
    submitted INTEGER NOT NULL
) STRICT;

-- A set of points that one version of the solver solves at one accuracy.
CREATE TABLE sets (
    key INTEGER PRIMARY KEY,
    campaign INTEGER NOT NULL REFERENCES campaigns,
    name TEXT NOT NULL,
    -- SHA-256 of the points and the accuracy. The points are regenerated on resume.
    digest BLOB NOT NULL,
    solver_version TEXT NOT NULL,
    size INTEGER NOT NULL,
    solved INTEGER NOT NULL DEFAULT 0,
    failed INTEGER NOT NULL DEFAULT 0,
    UNIQUE (campaign, name)
) STRICT;

-- Rows are appended in arrival order. The indexes provide the order by `position`.
CREATE TABLE samples (
    set_key INTEGER NOT NULL,
    position INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    -- CRC-32 of `sample`: SQLite detects corruption only in its own structures.
    checksum INTEGER NOT NULL,
    -- An encoded inducta.v1.Sample.
    sample BLOB NOT NULL,
    UNIQUE (set_key, position)
) STRICT;

CREATE INDEX failed_samples ON samples (set_key, position) WHERE failed;

CREATE TABLE artifacts (
    campaign INTEGER NOT NULL REFERENCES campaigns,
    name TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    content BLOB NOT NULL,
    UNIQUE (campaign, name)
) STRICT;
