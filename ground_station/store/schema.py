"""The tables of the ground database. Times named `elapsed` are on a run's own clock, and the others are UTC."""

FORMAT_VERSION = 2

RECEIVED = """
CREATE TABLE runs (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, run TEXT NOT NULL, started_s REAL NOT NULL,
    frames INTEGER NOT NULL DEFAULT 0, last_frame INTEGER, first_s REAL, last_s REAL
);
CREATE TABLE frames (
    id INTEGER PRIMARY KEY, run INTEGER NOT NULL, frame INTEGER NOT NULL, time_s REAL NOT NULL, lat REAL, lon REAL,
    summary TEXT NOT NULL, UNIQUE (run, frame)
);
CREATE INDEX frames_as_they_came ON frames (run, id);
CREATE TABLE maps (run INTEGER NOT NULL, frame INTEGER NOT NULL, data BLOB NOT NULL, UNIQUE (run, frame));
CREATE TABLE pictures (run INTEGER NOT NULL, frame INTEGER NOT NULL, data BLOB NOT NULL, UNIQUE (run, frame));
CREATE TABLE log (
    id INTEGER PRIMARY KEY, time_s REAL NOT NULL, action TEXT NOT NULL, incident INTEGER, text TEXT NOT NULL,
    who TEXT NOT NULL
);
CREATE INDEX log_by_incident ON log (incident);
CREATE INDEX log_by_time ON log (time_s);
CREATE TABLE unacknowledged (alert INTEGER PRIMARY KEY);
CREATE TABLE zones (
    id INTEGER PRIMARY KEY AUTOINCREMENT, lat REAL NOT NULL, lon REAL NOT NULL, radius_m REAL NOT NULL,
    until_s REAL NOT NULL, reason TEXT NOT NULL
);
CREATE TABLE outbox (
    alert INTEGER NOT NULL, target TEXT NOT NULL, attempts INTEGER NOT NULL, PRIMARY KEY (target, alert)
)
"""
"""The tables that every version has had, as version 1 made them."""

VERSION_2 = """
ALTER TABLE runs ADD aircraft TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD first_elapsed_s REAL;
ALTER TABLE runs ADD last_elapsed_s REAL;
-- By the ground's clock, and null for a run that was never heard live.
ALTER TABLE runs ADD booted_s REAL;
ALTER TABLE runs ADD heard_s REAL;
-- What the aircraft last said of the run.
ALTER TABLE runs ADD frames_made INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD finished INTEGER NOT NULL DEFAULT 0;
ALTER TABLE frames ADD block INTEGER NOT NULL DEFAULT 0;
CREATE INDEX frames_by_block ON frames (run, block, frame);
-- A JSON list of the runs in whose record an entry stands.
ALTER TABLE log ADD runs TEXT NOT NULL DEFAULT '[]';
CREATE TABLE pending (
    id INTEGER PRIMARY KEY AUTOINCREMENT, run INTEGER NOT NULL, block INTEGER NOT NULL, UNIQUE (run, block)
);
CREATE TABLE sections (
    revision INTEGER PRIMARY KEY AUTOINCREMENT, run INTEGER NOT NULL, block INTEGER NOT NULL, elapsed_s REAL NOT NULL,
    frames INTEGER NOT NULL, level INTEGER NOT NULL, west REAL NOT NULL, south REAL NOT NULL, east REAL NOT NULL,
    north REAL NOT NULL, data BLOB NOT NULL
);
CREATE INDEX sections_by_block ON sections (run, block);
CREATE INDEX sections_by_place ON sections (run, revision, west, south, east, north, level, elapsed_s, frames);
CREATE TABLE blocks (
    run INTEGER NOT NULL, block INTEGER NOT NULL, tracked INTEGER NOT NULL, elapsed_s REAL NOT NULL,
    data BLOB NOT NULL, UNIQUE (run, block)
);
CREATE INDEX blocks_untracked ON blocks (run, block) WHERE NOT tracked;
CREATE TABLE checkpoints (run INTEGER NOT NULL, block INTEGER NOT NULL, data BLOB NOT NULL, UNIQUE (run, block));
CREATE TABLE findings (
    id INTEGER PRIMARY KEY, number INTEGER NOT NULL, run INTEGER NOT NULL, state TEXT NOT NULL, merged_into INTEGER,
    owed INTEGER NOT NULL, heard_s REAL NOT NULL, lat REAL, lon REAL, reach_m REAL, finding TEXT NOT NULL
);
CREATE INDEX findings_by_number ON findings (number);
CREATE INDEX findings_by_run ON findings (run);
CREATE INDEX findings_merged ON findings (merged_into) WHERE merged_into IS NOT NULL;
CREATE INDEX findings_by_time ON findings (heard_s, lat, lon, reach_m)
"""
