-- The result cache: the solutions of a campaign's run that belong to no set.
CREATE TABLE cached_solutions (
    campaign INTEGER NOT NULL REFERENCES campaigns,
    -- SHA-256 of the solver version, the accuracy and the device.
    key BLOB NOT NULL,
    -- CRC-32 of `solution`.
    checksum INTEGER NOT NULL,
    -- An encoded inducta.v1.Solution.
    solution BLOB NOT NULL,
    PRIMARY KEY (campaign, key)
) STRICT, WITHOUT ROWID;
