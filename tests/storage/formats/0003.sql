-- A database as revision 0003 stored it. Never edit this file.
BEGIN TRANSACTION;
CREATE TABLE addresses (
	name VARCHAR NOT NULL,
	value VARCHAR NOT NULL,
	PRIMARY KEY (name)
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0003');
CREATE TABLE claimants (
	person VARCHAR NOT NULL,
	claimed_at JSON NOT NULL,
	PRIMARY KEY (person),
	FOREIGN KEY(person) REFERENCES people (id)
);
CREATE TABLE drive_marks (
	about VARCHAR NOT NULL,
	told_at DATETIME NOT NULL,
	PRIMARY KEY (about)
);
INSERT INTO "drive_marks" VALUES('/home','2027-01-11 15:00:00.000000');
INSERT INTO "drive_marks" VALUES('home of bob','2027-01-11 15:00:00.000000');
CREATE TABLE episodes (
	id VARCHAR NOT NULL,
	rule VARCHAR NOT NULL,
	holder VARCHAR NOT NULL,
	node VARCHAR,
	opened_at DATETIME NOT NULL,
	evidence JSON NOT NULL,
	told_at DATETIME,
	reminded_at DATETIME,
	escalated_at DATETIME,
	snoozed_until DATETIME,
	contested BOOLEAN NOT NULL,
	on_hold BOOLEAN NOT NULL,
	absent_since DATETIME,
	cleared BOOLEAN NOT NULL,
	closed_at DATETIME,
	PRIMARY KEY (id),
	FOREIGN KEY(node) REFERENCES nodes (name)
);
CREATE TABLE labs (
	id VARCHAR NOT NULL,
	paused BOOLEAN NOT NULL,
	last_reservation INTEGER NOT NULL, up_at DATETIME,
	PRIMARY KEY (id)
);
INSERT INTO "labs" VALUES('lab',0,1,NULL);
CREATE TABLE marks (
	name VARCHAR NOT NULL,
	until DATETIME NOT NULL,
	PRIMARY KEY (name)
);
CREATE TABLE messages (
	id VARCHAR NOT NULL,
	kind VARCHAR NOT NULL,
	"to" VARCHAR NOT NULL,
	"view" JSON NOT NULL,
	created_at DATETIME NOT NULL,
	topic VARCHAR,
	origin JSON NOT NULL,
	posted JSON NOT NULL,
	unsent BOOLEAN NOT NULL,
	moot BOOLEAN NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "messages" VALUES('4540871579404c928ec2f0ff165133fc','announced','#channel','{"title":"R1 · 2 GPUs on olvi-1","blocks":[{"label":"Who","value":"alice","mention":"alice"},{"label":"When","value":"Mon 11 Jan 09:00–10:00 CST","mention":null},{"label":"Status","value":"Active","mention":null}],"buttons":[{"title":"Release","command":"/release R1","asks":null},{"title":"Object","command":"/object R1","asks":"Why? The lab will see this"}],"tone":"good"}','2027-01-11 15:00:00.000000','R1','null','{}',0,0);
CREATE TABLE nodes (
	name VARCHAR NOT NULL,
	token_hash VARCHAR NOT NULL,
	unknown_since DATETIME,
	heard_at DATETIME,
	problem VARCHAR,
	reported_down BOOLEAN NOT NULL,
	gpus JSON NOT NULL,
	holdings JSON NOT NULL,
	shortage JSON NOT NULL, troubles JSON DEFAULT '[]' NOT NULL, drives JSON DEFAULT '[]' NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "nodes" VALUES('olvi-1','f77dba845e68374cf2a7918fbe48152169c4ac35239ef4394bc021cef3d09267',NULL,'9000-01-01 00:00:00.000000',NULL,0,'[{"index":0,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":1,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":2,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":3,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":4,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":5,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":6,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":7,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null}]','[]','null','[]','[]');
INSERT INTO "nodes" VALUES('olvi-2','194a9b4008882cab2fe8836b24e24339b8ab910a6e6e0e067706340d6157322a',NULL,'9000-01-01 00:00:00.000000',NULL,0,'[{"index":0,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":1,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":2,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":3,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":4,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":5,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":6,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":7,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null}]','[{"gpu":0,"account":"bob","since":"2027-01-11T15:00:00Z","pids":[4242],"idle_since":"2027-01-11T15:00:00Z","maybe_older":false,"nudged":false,"known_by":"sudo","left_at":null}]','null','[{"kind":"doubt","gpu":null,"account":null,"detail":"MIG is on.","since":"2027-01-11T15:00:00Z","told_at":"2027-01-11T15:01:00Z","gone_at":null},{"kind":"dead","gpu":0,"account":"bob","detail":"4242","since":"2027-01-11T15:00:00Z","told_at":null,"gone_at":null}]','[{"path":"/home","shared":true,"used_mib":930,"free_mib":70,"homes":[["bob",400]]}]');
CREATE TABLE pairings (
	account VARCHAR NOT NULL,
	person VARCHAR NOT NULL,
	linked BOOLEAN NOT NULL,
	PRIMARY KEY (account),
	FOREIGN KEY(person) REFERENCES people (id)
);
INSERT INTO "pairings" VALUES('asmith','alice',1);
CREATE TABLE people (
	id VARCHAR NOT NULL,
	name VARCHAR NOT NULL,
	address VARCHAR NOT NULL,
	sign_in VARCHAR,
	guest BOOLEAN NOT NULL,
	member BOOLEAN NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "people" VALUES('alice','alice','',NULL,0,1);
INSERT INTO "people" VALUES('bob','bob','',NULL,0,1);
INSERT INTO "people" VALUES('carol','carol','',NULL,0,1);
INSERT INTO "people" VALUES('dave','dave','',NULL,0,1);
INSERT INTO "people" VALUES('erin','erin','',NULL,0,1);
INSERT INTO "people" VALUES('admin','admin','',NULL,0,1);
CREATE TABLE reservations (
	number INTEGER NOT NULL,
	owner VARCHAR NOT NULL,
	request JSON NOT NULL,
	asked_at DATETIME NOT NULL,
	status VARCHAR NOT NULL,
	slot_node VARCHAR,
	slot_gpus INTEGER,
	slot_start DATETIME,
	slot_end DATETIME,
	indices JSON NOT NULL,
	short_notice BOOLEAN NOT NULL,
	depends_on_jobs BOOLEAN NOT NULL,
	start_told BOOLEAN NOT NULL,
	card VARCHAR,
	approved_by VARCHAR,
	closed_by VARCHAR,
	reason VARCHAR NOT NULL, moved_for VARCHAR, moved_by_silence BOOLEAN DEFAULT 0 NOT NULL, earlier_sizes JSON DEFAULT '[]' NOT NULL, objections JSON DEFAULT '[]' NOT NULL, declined JSON DEFAULT '[]' NOT NULL, claim JSON DEFAULT 'null' NOT NULL, room JSON DEFAULT '{}' NOT NULL, upkeep JSON DEFAULT '{}' NOT NULL,
	PRIMARY KEY (number),
	FOREIGN KEY(owner) REFERENCES people (id),
	FOREIGN KEY(slot_node) REFERENCES nodes (name)
);
INSERT INTO "reservations" VALUES(1,'alice','{"gpus":2,"length":"PT1H","node":"olvi-1","start":null,"at_once":false,"until":null,"after":null,"deadline":null,"note":"","extra":false}','2027-01-11 15:00:00.000000','active','olvi-1',2,'2027-01-11 15:00:00.000000','2027-01-11 16:00:00.000000','[0,1]',0,0,1,NULL,NULL,NULL,'',NULL,0,'[]','[]','[]','null','{"warned":[],"asked_before":[],"asked_after":[],"in_the_way":[],"blocked":false}','{"unused":{"counted":"PT0S","since":null},"warning":"none","snoozed_until":null,"underused":{"counted":"PT0S","since":"2027-01-11T15:00:00Z"},"underuse_told":false,"end_noted":null}');
CREATE TABLE runs (
	id VARCHAR NOT NULL,
	person VARCHAR NOT NULL,
	node VARCHAR NOT NULL,
	reservation VARCHAR NOT NULL,
	booked_it BOOLEAN NOT NULL,
	gpus INTEGER NOT NULL,
	asked_at DATETIME NOT NULL,
	heard_at DATETIME,
	indices JSON NOT NULL,
	began_at DATETIME,
	lapsed BOOLEAN NOT NULL,
	ended_at DATETIME,
	status INTEGER,
	PRIMARY KEY (id),
	FOREIGN KEY(person) REFERENCES people (id),
	FOREIGN KEY(node) REFERENCES nodes (name)
);
INSERT INTO "runs" VALUES('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa','alice','olvi-1','R1',1,2,'2027-01-11 15:00:00.000000','2027-01-11 15:00:00.000000','[0,1]','2027-01-11 15:00:00.000000',0,NULL,NULL);
CREATE TABLE visits (
	account VARCHAR NOT NULL,
	node VARCHAR NOT NULL,
	left_at DATETIME NOT NULL,
	PRIMARY KEY (account),
	FOREIGN KEY(node) REFERENCES nodes (name)
);
CREATE TABLE watches (
	"key" VARCHAR NOT NULL,
	person VARCHAR NOT NULL,
	node VARCHAR,
	gpus INTEGER NOT NULL,
	place INTEGER NOT NULL,
	expires_at DATETIME NOT NULL,
	found_on VARCHAR,
	told_at DATETIME,
	over BOOLEAN NOT NULL,
	PRIMARY KEY ("key"),
	FOREIGN KEY(person) REFERENCES people (id),
	FOREIGN KEY(node) REFERENCES nodes (name)
);
CREATE INDEX ix_episodes_closed_at ON episodes (closed_at);
CREATE INDEX ix_reservations_status ON reservations (status);
COMMIT;
