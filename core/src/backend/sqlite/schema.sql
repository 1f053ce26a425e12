-- Format version 1. docs/formats/sqlite.md explains each column.

CREATE TABLE queue (
    name BLOB NOT NULL,
    identity INTEGER NOT NULL,
    imported INTEGER NOT NULL DEFAULT 0,
    paused INTEGER NOT NULL DEFAULT 0,
    has_reserve INTEGER NOT NULL DEFAULT 0,
    pages INTEGER NOT NULL DEFAULT 0,
    last_seq INTEGER NOT NULL DEFAULT 0,
    used INTEGER NOT NULL DEFAULT 0,
    size_limit INTEGER NOT NULL DEFAULT 0,
    next_due INTEGER NOT NULL DEFAULT 0,
    next_stall INTEGER NOT NULL DEFAULT 0,
    next_expiry INTEGER NOT NULL DEFAULT 0,
    delayed INTEGER NOT NULL DEFAULT 0,
    ready INTEGER NOT NULL DEFAULT 0,
    running INTEGER NOT NULL DEFAULT 0,
    failed INTEGER NOT NULL DEFAULT 0,
    pushed INTEGER NOT NULL DEFAULT 0,
    started INTEGER NOT NULL DEFAULT 0,
    done INTEGER NOT NULL DEFAULT 0,
    retried INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    wait_time INTEGER NOT NULL DEFAULT 0,
    run_time INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE jobs (
    seq INTEGER PRIMARY KEY,
    id BLOB NOT NULL,
    priority INTEGER NOT NULL,
    grp BLOB,
    pushed_at INTEGER,
    max_attempts INTEGER,
    keep INTEGER,
    backoff BLOB NOT NULL,
    state INTEGER NOT NULL,
    rank INTEGER NOT NULL,
    at INTEGER NOT NULL,
    ready_at INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    losses INTEGER NOT NULL,
    value_size INTEGER,
    worker INTEGER,
    token INTEGER,
    worker_name BLOB,
    stalls_at INTEGER,
    progress REAL NOT NULL,
    message BLOB,
    error BLOB,
    trace BLOB
) STRICT;

CREATE UNIQUE INDEX jobs_by_id ON jobs (id);
CREATE INDEX jobs_in_order ON jobs (state, rank, at);
CREATE INDEX jobs_by_worker ON jobs (worker) WHERE worker NOT NULL;
CREATE INDEX jobs_by_stall ON jobs (stalls_at) WHERE stalls_at NOT NULL;

CREATE TABLE job_values (seq INTEGER PRIMARY KEY, value BLOB NOT NULL) STRICT;

CREATE TABLE group_members (grp BLOB, seq INTEGER, PRIMARY KEY (grp, seq)) STRICT, WITHOUT ROWID;

CREATE TABLE reserve (zeros BLOB) STRICT;
