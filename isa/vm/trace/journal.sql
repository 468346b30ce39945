-- name: create
CREATE TABLE head (header TEXT NOT NULL, events INTEGER NOT NULL);
CREATE TABLE event (event_id INTEGER PRIMARY KEY, line TEXT NOT NULL);
-- The count changes in the same transaction as the event, so a lost tail can be seen.
CREATE TRIGGER counted AFTER INSERT ON event BEGIN UPDATE head SET events = events + 1; END;

-- name: begin
INSERT INTO head VALUES (?, 0);

-- name: own
-- One writer for the life of the connection, and every append on disk before it returns.
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
BEGIN EXCLUSIVE;
COMMIT;

-- name: head
SELECT CAST(header AS BLOB), events FROM head;

-- name: events
SELECT event_id, CAST(line AS BLOB) FROM event ORDER BY event_id;

-- name: append
INSERT INTO event VALUES (?, ?);
