-- A ticket outlasts the giving back of its issue, since its task can be taken up again.
ALTER TABLE tickets ADD COLUMN claimed INTEGER NOT NULL DEFAULT 1;

-- What was last tried in the tracker without success.
ALTER TABLE tickets DROP COLUMN failed;
ALTER TABLE tickets ADD COLUMN failed TEXT;
