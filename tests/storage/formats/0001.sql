-- A database as revision 0001 stored it. Never edit this file.
BEGIN TRANSACTION;
CREATE TABLE addresses (
	name VARCHAR NOT NULL,
	value VARCHAR NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "addresses" VALUES('dm alice','a:1');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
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
INSERT INTO "episodes" VALUES('over_limit alice - 2027-01-11T15:02:00+00:00','over_limit','alice',NULL,'2027-01-11 15:02:00.000000','{"held":[{"node":"olvi-1","gpu":0,"since":"2027-01-11T15:00:00Z","idle":false},{"node":"olvi-1","gpu":1,"since":"2027-01-11T15:00:00Z","idle":false},{"node":"olvi-1","gpu":2,"since":"2027-01-11T15:00:00Z","idle":false},{"node":"olvi-1","gpu":3,"since":"2027-01-11T15:00:00Z","idle":false},{"node":"olvi-1","gpu":4,"since":"2027-01-11T15:00:00Z","idle":false},{"node":"olvi-1","gpu":5,"since":"2027-01-11T15:00:00Z","idle":false},{"node":"olvi-1","gpu":6,"since":"2027-01-11T15:00:00Z","idle":false},{"node":"olvi-1","gpu":7,"since":"2027-01-11T15:00:00Z","idle":false}],"allowance":4,"short_of_spares":["olvi-1"]}','2027-01-11 15:02:00.000000',NULL,NULL,NULL,0,0,NULL,0,NULL);
INSERT INTO "episodes" VALUES('over_limit unix:visitor - 2027-01-11T15:02:00+00:00','over_limit','unix:visitor',NULL,'2027-01-11 15:02:00.000000','{"held":[{"node":"olvi-2","gpu":0,"since":"2027-01-11T15:00:00Z","idle":false},{"node":"olvi-2","gpu":1,"since":"2027-01-11T15:00:00Z","idle":false},{"node":"olvi-2","gpu":2,"since":"2027-01-11T15:00:00Z","idle":false},{"node":"olvi-2","gpu":3,"since":"2027-01-11T15:00:00Z","idle":false},{"node":"olvi-2","gpu":4,"since":"2027-01-11T15:00:00Z","idle":false}],"allowance":4,"short_of_spares":[]}','2027-01-11 15:02:00.000000',NULL,NULL,NULL,0,0,NULL,0,NULL);
CREATE TABLE labs (
	id VARCHAR NOT NULL,
	paused BOOLEAN NOT NULL,
	last_reservation INTEGER NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "labs" VALUES('lab',0,3);
CREATE TABLE marks (
	name VARCHAR NOT NULL,
	until DATETIME NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "marks" VALUES('unreachable unix:visitor','2027-01-12 15:02:00.000000');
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
INSERT INTO "messages" VALUES('899362848ce64c7b81d0c14743a761d5','announced','#channel','{"title":"R2 · 2 GPUs on olvi-2","blocks":[{"label":"Who","value":"carol","mention":"carol"},{"label":"When","value":"Mon 11 Jan 18:00–23:00 CST","mention":null},{"label":"For","value":"ICML","mention":null},{"label":"Status","value":"Scheduled","mention":null}],"buttons":[{"title":"Cancel","command":"/cancel R2","asks":null}],"tone":"good"}','2027-01-11 15:00:00.000000','R2','{"in":"channel"}','{}',0,0);
INSERT INTO "messages" VALUES('b43ddeafd8af41c6a6c11a0e97bc2323','approval_request','admin','{"title":"dave asks for 6 GPUs","blocks":[{"label":"When","value":"Tue 12 Jan 09:00–11:00 CST","mention":null},{"label":"Fits","value":"olvi-1, Tue 12 Jan 09:00–11:00 CST","mention":null},{"text":"This passes the limit of 4 GPUs. Unanswered, it lapses Tue 09:00 CST.","style":"quiet"}],"buttons":[{"title":"Approve","command":"/approve R3","asks":null},{"title":"Deny","command":"/deny R3","asks":"Why? (optional)"}],"tone":"warning"}','2027-01-11 15:00:00.000000','R3','null','{}',0,0);
INSERT INTO "messages" VALUES('dfaa40f9b2de4d97a3c8e6a2f2513178','announced','#channel','{"title":"R3 · 6 GPUs","blocks":[{"label":"Who","value":"dave","mention":"dave"},{"label":"When","value":"Tue 12 Jan 09:00–11:00 CST","mention":null},{"label":"Status","value":"Waiting for an admin''s approval","mention":null}],"buttons":[{"title":"Cancel","command":"/cancel R3","asks":null}],"tone":"plain"}','2027-01-11 15:00:00.000000','R3','{"in":"channel"}','{}',0,0);
INSERT INTO "messages" VALUES('4d7588bdc763484491659481ea82ab7d','over_limit','alice','{"title":"You''re using 8 GPUs, and your limit is 4","blocks":[{"label":"olvi-1","value":"GPUs 0–7 since Mon 09:00 CST","mention":null},{"text":"There is also no spare GPU left on olvi-1.","style":"plain"},{"text":"Please free 4 GPUs, or ask an admin for more.","style":"plain"},{"text":"To restart on GPUs 0–3 of olvi-1:","style":"quiet"},{"text":"export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=0,1,2,3","style":"code"}],"buttons":[{"title":"Ask an admin","command":"/ask","asks":"For how long? Such as 6h"},{"title":"Snooze","command":"/snooze","asks":null},{"title":"This is wrong","command":"/wrong","asks":"What is wrong? (optional)"}],"tone":"warning"}','2027-01-11 15:02:00.000000','over_limit alice - 2027-01-11T15:02:00+00:00','null','{}',0,0);
CREATE TABLE nodes (
	name VARCHAR NOT NULL,
	token_hash VARCHAR NOT NULL,
	unknown_since DATETIME,
	heard_at DATETIME,
	problem VARCHAR,
	reported_down BOOLEAN NOT NULL,
	gpus JSON NOT NULL,
	holdings JSON NOT NULL,
	shortage JSON NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "nodes" VALUES('olvi-1','a3cd65bc7dc69ac6bbeb1694bffc751a7e7853be3e9f8271ba2fa3e2ba7e4d07',NULL,'9000-01-01 00:00:00.000000',NULL,0,'[{"index":0,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":1,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":2,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":3,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":4,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":5,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":6,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":7,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null}]','[{"gpu":0,"account":"alice","since":"2027-01-11T15:00:00Z","pids":[1001],"idle":false,"maybe_older":false,"left_at":null},{"gpu":1,"account":"alice","since":"2027-01-11T15:00:00Z","pids":[1001],"idle":false,"maybe_older":false,"left_at":null},{"gpu":2,"account":"alice","since":"2027-01-11T15:00:00Z","pids":[1001],"idle":false,"maybe_older":false,"left_at":null},{"gpu":3,"account":"alice","since":"2027-01-11T15:00:00Z","pids":[1001],"idle":false,"maybe_older":false,"left_at":null},{"gpu":4,"account":"alice","since":"2027-01-11T15:00:00Z","pids":[1001],"idle":false,"maybe_older":false,"left_at":null},{"gpu":5,"account":"alice","since":"2027-01-11T15:00:00Z","pids":[1001],"idle":false,"maybe_older":false,"left_at":null},{"gpu":6,"account":"alice","since":"2027-01-11T15:00:00Z","pids":[1001],"idle":false,"maybe_older":false,"left_at":null},{"gpu":7,"account":"alice","since":"2027-01-11T15:00:00Z","pids":[1001],"idle":false,"maybe_older":false,"left_at":null}]','{"since":"2027-01-11T15:10:00Z","kind":"last_spare","account":"alice","cause":null,"told":false}');
INSERT INTO "nodes" VALUES('olvi-2','212b540f619307d2fce20555dbe1909d15560a47f2e563c53adec33c2c16899a',NULL,'9000-01-01 00:00:00.000000',NULL,0,'[{"index":0,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":1,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":2,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":3,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":4,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":5,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":6,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":7,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null}]','[{"gpu":0,"account":"visitor","since":"2027-01-11T15:00:00Z","pids":[1002],"idle":false,"maybe_older":false,"left_at":null},{"gpu":1,"account":"visitor","since":"2027-01-11T15:00:00Z","pids":[1002],"idle":false,"maybe_older":false,"left_at":null},{"gpu":2,"account":"visitor","since":"2027-01-11T15:00:00Z","pids":[1002],"idle":false,"maybe_older":false,"left_at":null},{"gpu":3,"account":"visitor","since":"2027-01-11T15:00:00Z","pids":[1002],"idle":false,"maybe_older":false,"left_at":null},{"gpu":4,"account":"visitor","since":"2027-01-11T15:00:00Z","pids":[1002],"idle":false,"maybe_older":false,"left_at":null}]','null');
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
	reason VARCHAR NOT NULL,
	PRIMARY KEY (number),
	FOREIGN KEY(owner) REFERENCES people (id),
	FOREIGN KEY(slot_node) REFERENCES nodes (name)
);
INSERT INTO "reservations" VALUES(1,'bob','{"gpus":1,"length":"PT5M","node":"olvi-2","start":null,"at_once":false,"until":null,"after":null,"note":"","extra":false}','2027-01-11 15:00:00.000000','ended','olvi-2',1,'2027-01-11 15:00:00.000000','2027-01-11 15:05:00.000000','[5]',0,0,1,NULL,NULL,NULL,'');
INSERT INTO "reservations" VALUES(2,'carol','{"gpus":2,"length":"PT5H","node":"olvi-2","start":null,"at_once":false,"until":null,"after":"2027-01-12T00:00:00Z","note":"ICML","extra":false}','2027-01-11 15:00:00.000000','scheduled','olvi-2',2,'2027-01-12 00:00:00.000000','2027-01-12 05:00:00.000000','[]',0,0,0,NULL,NULL,NULL,'');
INSERT INTO "reservations" VALUES(3,'dave','{"gpus":6,"length":"PT2H","node":null,"start":"2027-01-12T15:00:00Z","at_once":false,"until":null,"after":null,"note":"","extra":false}','2027-01-11 15:00:00.000000','pending',NULL,NULL,NULL,NULL,'[]',0,0,0,NULL,NULL,NULL,'');
CREATE TABLE visits (
	account VARCHAR NOT NULL,
	node VARCHAR NOT NULL,
	left_at DATETIME NOT NULL,
	PRIMARY KEY (account),
	FOREIGN KEY(node) REFERENCES nodes (name)
);
INSERT INTO "visits" VALUES('bob','olvi-2','2027-01-11 15:00:00.000000');
CREATE INDEX ix_episodes_closed_at ON episodes (closed_at);
CREATE INDEX ix_reservations_status ON reservations (status);
COMMIT;
