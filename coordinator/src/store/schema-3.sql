-- How often in a row a coordinator has resumed the campaign at its start, with no progress in between.
ALTER TABLE campaigns ADD COLUMN resume_count INTEGER NOT NULL DEFAULT 0;
-- The number of results that the campaign had at the last of those starts.
ALTER TABLE campaigns ADD COLUMN resume_progress INTEGER;
