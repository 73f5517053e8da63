-- Amounts are whole nano-dollars. Columns named for a record hold its JSON.

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    created_at TEXT NOT NULL,
    status TEXT NOT NULL,
    budget INTEGER NOT NULL,
    cancel_requested INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    conclusion TEXT
) STRICT;

-- Apart from `jobs`, whose rows are read and written all the time.
CREATE TABLE plans (
    job TEXT PRIMARY KEY REFERENCES jobs,
    plan TEXT NOT NULL
) STRICT;

-- A row is written as `cut` before the agent starts, so a crash leaves the truth behind.
CREATE TABLE attempts (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    reuse_key TEXT,
    agent_version TEXT NOT NULL,
    ending TEXT NOT NULL,
    attempt TEXT NOT NULL
) STRICT;
CREATE INDEX attempts_by_reuse_key ON attempts (reuse_key);

-- The attempts that are being paid for right now.
CREATE TABLE claims (
    reuse_key TEXT PRIMARY KEY,
    job TEXT NOT NULL REFERENCES jobs,
    attempt TEXT NOT NULL REFERENCES attempts
) STRICT;

CREATE TABLE grades (
    attempt TEXT NOT NULL REFERENCES attempts,
    checks_key TEXT NOT NULL,
    grade TEXT NOT NULL,
    PRIMARY KEY (attempt, checks_key)
) STRICT;

CREATE TABLE draws (
    id INTEGER PRIMARY KEY,
    job TEXT NOT NULL REFERENCES jobs,
    cell TEXT NOT NULL,
    attempt TEXT NOT NULL REFERENCES attempts,
    reused INTEGER NOT NULL,
    -- Null until the attempt is graded.
    checks_key TEXT,
    -- Why it could not be graded.
    fault TEXT,
    -- The job gave up on the cell after this fault.
    lost INTEGER NOT NULL DEFAULT 0,
    UNIQUE (job, attempt, cell)
) STRICT;
CREATE INDEX draws_by_job ON draws (job);

CREATE TABLE bills (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    attempt TEXT,
    purpose TEXT NOT NULL,
    model TEXT NOT NULL,
    reserved INTEGER NOT NULL,
    settled INTEGER,
    bill TEXT NOT NULL
) STRICT;
CREATE INDEX bills_by_account ON bills (account);
CREATE INDEX bills_by_attempt ON bills (attempt);

-- The attempts that are out on a cluster. Each has one unsettled bill, for its whole lease.
CREATE TABLE leases (
    attempt TEXT PRIMARY KEY REFERENCES attempts,
    account TEXT NOT NULL,
    lease TEXT NOT NULL
) STRICT;

-- Caches and later layers' data. A kind ends in its version, such as `baseline/1`.
CREATE TABLE documents (
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (kind, key)
) STRICT;
