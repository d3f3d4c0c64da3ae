BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE branches (
	mirror TEXT NOT NULL, 
	branch TEXT NOT NULL, 
	result JSON NOT NULL, 
	position JSON, 
	checked_at DOUBLE NOT NULL, 
	succeeded_at DOUBLE, 
	stuck_since DOUBLE, 
	first_backup_at DOUBLE, trouble_since DOUBLE, 
	PRIMARY KEY (mirror, branch)
);
INSERT INTO "branches" VALUES('acme/engine','main','{"mirror": "acme/engine", "fork": "acme/engine", "outcome": "conflict", "reason": "1 file conflicts.", "branch": "main", "upstream": "example/engine", "upstream_branch": "main", "before": "cccccccccccccccccccccccccccccccccccccccc", "after": "cccccccccccccccccccccccccccccccccccccccc", "upstream_commit": "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb", "pull_request": 7, "conflicts": [{"path": "solver.py", "kind": "content", "upstream_commits": [{"commit": "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb", "title": "Rework the solver"}], "fork_commits": [], "earlier_paths": [], "resolution": null, "note": ""}], "merged_before": ["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"], "merged_after": ["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"], "dropped": [{"commit": "cccccccccccccccccccccccccccccccccccccccc", "title": "Tune the solver"}], "taken": [{"commit": "cccccccccccccccccccccccccccccccccccccccc", "title": "Tune the solver", "upstream_commit": "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb", "matched_by": "patch-id"}]}','{"upstream": "example/engine", "upstream_branch": "main", "upstream_web_url": null, "fork_tip": "cccccccccccccccccccccccccccccccccccccccc", "merged": ["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"], "proposed": ["bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"], "before_last_arrival": ["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"], "first_merged": ["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"], "first_seen_at": 1700000000.5, "drops": []}',1700000000.5,NULL,1700000000.5,NULL,NULL);
CREATE TABLE chores (
	name TEXT NOT NULL, 
	done_at DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "chores" VALUES('state',1700000000.5);
CREATE TABLE cursors (
	destination TEXT NOT NULL, 
	mirror TEXT NOT NULL, 
	branch TEXT NOT NULL, 
	cursor JSON NOT NULL, 
	PRIMARY KEY (destination, mirror, branch)
);
INSERT INTO "cursors" VALUES('log','acme/engine','main','{"source": "example/engine main", "fork": "acme/engine", "started": ["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"], "merged": ["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"], "proposed": [], "withdrawn": [], "moved_at": 0, "alerts": ["conflict"], "unreadable": false, "dropped": 0}');
CREATE TABLE destinations (
	name TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	digested_at DOUBLE NOT NULL, covered_until DOUBLE, gap JSON, 
	PRIMARY KEY (name)
);
INSERT INTO "destinations" VALUES('log',1,1700000000.5,1700000000.5,NULL);
CREATE TABLE digest_problems (
	destination TEXT NOT NULL, 
	message TEXT NOT NULL, 
	since DOUBLE NOT NULL, 
	PRIMARY KEY (destination)
);
CREATE TABLE fingerprints (
	mirror TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	PRIMARY KEY (mirror)
);
INSERT INTO "fingerprints" VALUES('acme/engine','fingerprint');
CREATE TABLE leases (
	name TEXT NOT NULL, 
	holder TEXT NOT NULL, 
	until DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE outbox (
	id INTEGER NOT NULL, 
	destination TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	format TEXT NOT NULL, 
	parts JSON NOT NULL, 
	created_at DOUBLE NOT NULL, 
	parts_sent INTEGER NOT NULL, 
	thread TEXT, 
	attempts INTEGER NOT NULL, 
	error TEXT, 
	rejected BOOLEAN NOT NULL, 
	retry_at DOUBLE NOT NULL, 
	not_before DOUBLE NOT NULL, 
	leased_to TEXT, 
	leased_until DOUBLE, wait DOUBLE DEFAULT '0' NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "outbox" VALUES(1,'log','0123abcd','markdown','[{"date": "2023-11-14", "text": "## Upstream digest\n", "accounts": [["merged", ["aaaaaaaaaaaa"]]]}]',1700000000.5,0,NULL,0,NULL,0,0.0,0.0,NULL,NULL,0.0);
CREATE TABLE runs (
	id INTEGER NOT NULL, 
	mirror TEXT NOT NULL, 
	branch TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	result JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES(1,'acme/engine','main',1700000000.5,'{"mirror": "acme/engine", "fork": "acme/engine", "outcome": "conflict", "reason": "1 file conflicts.", "branch": "main", "upstream": "example/engine", "upstream_branch": "main", "before": "cccccccccccccccccccccccccccccccccccccccc", "after": "cccccccccccccccccccccccccccccccccccccccc", "upstream_commit": "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb", "pull_request": 7, "conflicts": [{"path": "solver.py", "kind": "content", "upstream_commits": [{"commit": "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb", "title": "Rework the solver"}], "fork_commits": [], "earlier_paths": [], "resolution": null, "note": ""}], "merged_before": ["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"], "merged_after": ["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"], "dropped": [{"commit": "cccccccccccccccccccccccccccccccccccccccc", "title": "Tune the solver"}], "taken": [{"commit": "cccccccccccccccccccccccccccccccccccccccc", "title": "Tune the solver", "upstream_commit": "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb", "matched_by": "patch-id"}]}');
CREATE TABLE shared_state (
	commit_id TEXT NOT NULL, 
	checksum TEXT NOT NULL, 
	last_run BIGINT NOT NULL, 
	PRIMARY KEY (commit_id)
);
CREATE INDEX outbox_by_destination ON outbox (destination, id);
CREATE INDEX runs_by_mirror ON runs (mirror, branch, at);
CREATE INDEX runs_by_time ON runs (at);
CREATE INDEX outbox_by_key ON outbox ("key");
COMMIT;
