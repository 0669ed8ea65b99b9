-- A database as revision 0002 stored it. Never edit this file.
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
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE claimants (
	person VARCHAR NOT NULL,
	claimed_at JSON NOT NULL,
	PRIMARY KEY (person),
	FOREIGN KEY(person) REFERENCES people (id)
);
INSERT INTO "claimants" VALUES('bob','["2027-01-11T15:00:00Z"]');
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
INSERT INTO "labs" VALUES('lab',0,4,'2027-01-11 15:40:00.000000');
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
INSERT INTO "messages" VALUES('70e9e55fc23645d1b92b2960b8dfe0ff','announced','#channel','{"title":"R1 · 4 GPUs on olvi-1","blocks":[{"label":"Who","value":"alice","mention":"alice"},{"label":"When","value":"Tue 12 Jan 09:00–15:00 CST","mention":null},{"label":"Status","value":"Scheduled","mention":null},{"label":"Next","value":"alice to answer by Mon 11:00 CST.","mention":null},{"text":"Objections","style":"heading"},{"label":"carol","value":"demo","mention":null}],"buttons":[{"title":"Keep","command":"/keep R1","asks":"Why? (optional)"},{"title":"Cancel","command":"/cancel R1","asks":null},{"title":"Object","command":"/object R1","asks":"Why? The lab will see this"}],"tone":"good"}','2027-01-11 15:00:00.000000','R1','{"in":"channel"}','{}',0,0);
INSERT INTO "messages" VALUES('dced566246c94d3395b79b00d5cc841c','objection','alice','{"title":"carol objects to your R1","blocks":[{"label":"R1","value":"4 GPUs on olvi-1 · Tue 12 Jan 09:00–15:00 CST","mention":null},{"text":"Objections","style":"heading"},{"label":"carol","value":"demo","mention":null},{"text":"Nothing changes by itself. If you haven''t answered by Mon 11:00 CST, the admins hear.","style":"quiet"}],"buttons":[{"title":"Later: Tue 15:00 CST","command":"/move R1 2027-01-12 15:00 UTC-6","asks":null},{"title":"olvi-2, Tue 09:00 CST","command":"/move R1 olvi-2 2027-01-12 09:00 UTC-6","asks":null},{"title":"Shrink to 2 GPUs","command":"/resize R1 2","asks":null},{"title":"Cancel R1","command":"/cancel R1","asks":null},{"title":"Keep","command":"/keep R1","asks":"Why? (optional)"}],"tone":"warning"}','2027-01-11 15:00:00.000000','R1','null','{}',0,0);
INSERT INTO "messages" VALUES('4158f6b9c486483394b826d4c01ca76f','announced','#channel','{"title":"R2 · 4 GPUs on olvi-1","blocks":[{"label":"Who","value":"bob","mention":"bob"},{"label":"When","value":"Tue 12 Jan 06:00–12:00 CST","mention":null},{"label":"Deadline","value":"Tue 12 Jan 14:00 CST","mention":null},{"label":"Status","value":"A claim, not booked yet","mention":null},{"label":"Next","value":"admin to decide by Tue 06:00 CST.","mention":null},{"text":"To meet the deadline, this would move","style":"heading"},{"label":"R1 alice","value":"Tue 09:00 CST → Tue 12:00 CST · declined: no","mention":null}],"buttons":[{"title":"Accept","command":"/accept R2","asks":null},{"title":"Decline","command":"/decline R2","asks":"Why? The lab will see this"},{"title":"Cancel","command":"/cancel R2","asks":null},{"title":"Object","command":"/object R2","asks":"Why? The lab will see this"}],"tone":"plain"}','2027-01-11 15:00:00.000000','R2','{"in":"channel"}','{}',0,0);
INSERT INTO "messages" VALUES('fd723996f5bb48aab507dd362ccea747','deadline_conflict','alice','{"title":"Could your R1 start later? bob has a deadline","blocks":[{"label":"R1","value":"4 GPUs on olvi-1","mention":null},{"label":"Booked","value":"Tue 12 Jan 09:00–15:00 CST","mention":null},{"label":"Proposed","value":"Tue 12 Jan 12:00–18:00 CST (3h later)","mention":null},{"text":"bob''s claim","style":"heading"},{"label":"R2","value":"4 GPUs on olvi-1 · Tue 12 Jan 06:00–12:00 CST","mention":null},{"label":"Deadline","value":"Tue 12 Jan 14:00 CST","mention":null},{"text":"You: declined. Next: admin to decide by Tue 06:00 CST.","style":"quiet"}],"buttons":[{"title":"Accept","command":"/accept R2","asks":null}],"tone":"plain"}','2027-01-11 15:00:00.000000','R2','null','{}',0,1);
INSERT INTO "messages" VALUES('b1853b88ee564b969ec3ee8c3d661428','dispute','admin','{"title":"Please decide on bob''s R2","blocks":[{"label":"R2","value":"4 GPUs on olvi-1 · Tue 12 Jan 06:00–12:00 CST","mention":null},{"label":"Deadline","value":"Tue 12 Jan 14:00 CST","mention":null},{"label":"Status","value":"A claim, not booked yet","mention":null},{"text":"To meet the deadline, this would move","style":"heading"},{"label":"R1 alice","value":"Tue 09:00 CST → Tue 12:00 CST · declined: no","mention":null},{"text":"Background","style":"heading"},{"label":"bob","value":"R2 gave full notice · 1 claim in 30 days","mention":null},{"label":"alice","value":"R1 gave full notice · no claims in 30 days","mention":null},{"text":"Nothing moves until you decide. Undecided, the claim lapses Tue 06:00 CST.","style":"quiet"}],"buttons":[{"title":"Approve the claim","command":"/approve R2","asks":null},{"title":"Deny","command":"/deny R2","asks":"Why? (optional)"}],"tone":"warning"}','2027-01-11 15:00:00.000000','R2','null','{}',0,0);
INSERT INTO "messages" VALUES('a5e377380e3a40da9d2aac44a8b209e9','announced','#channel','{"title":"R3 · 1 GPU on olvi-1","blocks":[{"label":"Who","value":"dave","mention":"dave"},{"label":"When","value":"Mon 11 Jan 09:00–11:00 CST","mention":null},{"label":"Status","value":"Active","mention":null}],"buttons":[{"title":"Release","command":"/release R3","asks":null},{"title":"Object","command":"/object R3","asks":"Why? The lab will see this"}],"tone":"good"}','2027-01-11 15:00:00.000000','R3','{"in":"channel"}','{}',0,0);
INSERT INTO "messages" VALUES('0cbcbe7cf6e5437eb079f0f44497c9e3','starting','dave','{"title":"R3 has started on olvi-1","blocks":[{"text":"Use GPU 0 until Mon 11:00 CST:","style":"plain"},{"text":"export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=0","style":"code"}],"buttons":[{"title":"Release","command":"/release R3","asks":null}],"tone":"good"}','2027-01-11 15:00:00.000000','R3','null','{}',0,0);
INSERT INTO "messages" VALUES('1c1b66908b1741679f04cbabb3f1c431','announced','#channel','{"title":"R4 · 4 GPUs on olvi-2","blocks":[{"label":"Who","value":"alice","mention":"alice"},{"label":"When","value":"Mon 11 Jan 12:00–14:00 CST","mention":null},{"label":"Status","value":"Scheduled","mention":null},{"text":"Depends on running jobs: some must end before it starts.","style":"quiet"}],"buttons":[{"title":"Cancel","command":"/cancel R4","asks":null},{"title":"Object","command":"/object R4","asks":"Why? The lab will see this"}],"tone":"good"}','2027-01-11 15:00:00.000000','R4','{"in":"channel"}','{}',0,0);
INSERT INTO "messages" VALUES('2f2d57edec4041b0970e1d363da47152','heads_up','erin','{"title":"alice has booked GPUs that you''re using on olvi-2","blocks":[{"label":"R4","value":"4 GPUs · Mon 11 Jan 12:00–14:00 CST","mention":null},{"text":"It needs your GPU 3. If you''ll be done by then, all is well.","style":"plain"}],"buttons":[{"title":"Object","command":"/object R4","asks":"Why? The lab will see this"},{"title":"Reserve mine to Mon 12:00 CST","command":"/reserve 4 gpus olvi-2 until 2027-01-11 12:00 UTC-6","asks":null}],"tone":"plain"}','2027-01-11 15:00:00.000000','R4','null','{}',0,0);
INSERT INTO "messages" VALUES('c37f841269614bfbabc03083009d0960','unused','dave','{"title":"Do you still need R3?","blocks":[{"label":"R3","value":"1 GPU on olvi-1 · Mon 11 Jan 09:00–11:00 CST","mention":null},{"text":"I''ve seen no job of yours there for 30m.","style":"plain"}],"buttons":[{"title":"Snooze","command":"/snooze R3","asks":null},{"title":"Release","command":"/release R3","asks":null}],"tone":"warning"}','2027-01-11 15:30:00.000000','R3','null','{}',0,0);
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
INSERT INTO "nodes" VALUES('olvi-1','509ea13d92616ff21a99a3e997c3a5b126bb96c5bdeb4a5b2981fef92a4a94f7',NULL,'9000-01-01 00:00:00.000000',NULL,0,'[{"index":0,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":1,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":2,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":3,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":4,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":5,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":6,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":7,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null}]','[]','null');
INSERT INTO "nodes" VALUES('olvi-2','2f275cb0016abcd25e780e05c8648b151c9fd4bd15bbdd692dec5dbf5cc6aee5',NULL,'9000-01-01 00:00:00.000000',NULL,0,'[{"index":0,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":1,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":2,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":3,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":4,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":5,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":6,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null},{"index":7,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null}]','[{"gpu":0,"account":"erin","since":"2027-01-11T15:00:00Z","pids":[1000],"idle_since":"2027-01-11T15:00:00Z","maybe_older":false,"nudged":false,"left_at":null},{"gpu":1,"account":"erin","since":"2027-01-11T15:00:00Z","pids":[1000],"idle_since":"2027-01-11T15:00:00Z","maybe_older":false,"nudged":false,"left_at":null},{"gpu":2,"account":"erin","since":"2027-01-11T15:00:00Z","pids":[1000],"idle_since":"2027-01-11T15:00:00Z","maybe_older":false,"nudged":false,"left_at":null},{"gpu":3,"account":"erin","since":"2027-01-11T15:00:00Z","pids":[1000],"idle_since":"2027-01-11T15:00:00Z","maybe_older":false,"nudged":false,"left_at":null}]','null');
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
INSERT INTO "reservations" VALUES(1,'alice','{"gpus":4,"length":"PT6H","node":"olvi-1","start":"2027-01-12T15:00:00Z","at_once":false,"until":null,"after":null,"deadline":null,"note":"","extra":false}','2027-01-11 15:00:00.000000','scheduled','olvi-1',4,'2027-01-12 15:00:00.000000','2027-01-12 21:00:00.000000','[]',0,0,0,NULL,NULL,NULL,'',NULL,0,'[]','[{"by":"carol","reason":"demo","stage":"asked","silence":{"counted":"PT0S","since":"2027-01-11T15:00:00Z"},"answered_by":null,"answer":"","changed":false,"escalated":false,"times":1}]','["bob"]','null','{"warned":[],"asked_before":[],"asked_after":[],"in_the_way":[],"blocked":false}','{"unused":{"counted":"PT0S","since":null},"warning":"none","snoozed_until":null,"underused":{"counted":"PT0S","since":null},"underuse_told":false,"end_noted":null}');
INSERT INTO "reservations" VALUES(2,'bob','{"gpus":4,"length":"PT6H","node":"olvi-1","start":null,"at_once":false,"until":null,"after":"2027-01-12T12:00:00Z","deadline":"2027-01-12T20:00:00Z","note":"","extra":false}','2027-01-11 15:00:00.000000','pending',NULL,NULL,NULL,NULL,'[]',0,0,0,NULL,NULL,NULL,'',NULL,0,'[]','[]','[]','{"slot":{"node":"olvi-1","gpus":4,"start":"2027-01-12T12:00:00Z","end":"2027-01-12T18:00:00Z"},"moves":[{"key":"R1","owner":"alice","old":{"node":"olvi-1","gpus":4,"start":"2027-01-12T15:00:00Z","end":"2027-01-12T21:00:00Z"},"new":{"node":"olvi-1","gpus":4,"start":"2027-01-12T18:00:00Z","end":"2027-01-13T00:00:00Z"},"silence_consents":true,"silence":{"counted":"PT0S","since":"2027-01-11T15:00:00Z"},"answer":"declined","words":"no"}],"edition":1,"disputed":true}','{"warned":[],"asked_before":[],"asked_after":[],"in_the_way":[],"blocked":false}','{"unused":{"counted":"PT0S","since":null},"warning":"none","snoozed_until":null,"underused":{"counted":"PT0S","since":null},"underuse_told":false,"end_noted":null}');
INSERT INTO "reservations" VALUES(3,'dave','{"gpus":2,"length":"PT2H","node":"olvi-1","start":null,"at_once":false,"until":null,"after":null,"deadline":null,"note":"","extra":false}','2027-01-11 15:00:00.000000','active','olvi-1',1,'2027-01-11 15:00:00.000000','2027-01-11 17:00:00.000000','[0]',0,0,1,NULL,NULL,NULL,'',NULL,0,'[{"node":"olvi-1","gpus":2,"start":"2027-01-11T15:00:00Z","end":"2027-01-11T15:40:00Z"}]','[]','[]','null','{"warned":[],"asked_before":[],"asked_after":[],"in_the_way":[],"blocked":false}','{"unused":{"counted":"PT0S","since":"2027-01-11T15:30:00Z"},"warning":"given","snoozed_until":"2027-01-11T19:40:00Z","underused":{"counted":"PT0S","since":null},"underuse_told":false,"end_noted":null}');
INSERT INTO "reservations" VALUES(4,'alice','{"gpus":4,"length":"PT2H","node":"olvi-2","start":null,"at_once":false,"until":null,"after":null,"deadline":null,"note":"","extra":false}','2027-01-11 15:00:00.000000','scheduled','olvi-2',4,'2027-01-11 18:00:00.000000','2027-01-11 20:00:00.000000','[]',0,1,0,NULL,NULL,NULL,'',NULL,0,'[]','[]','[]','null','{"warned":["erin"],"asked_before":[],"asked_after":[],"in_the_way":[],"blocked":false}','{"unused":{"counted":"PT0S","since":null},"warning":"none","snoozed_until":null,"underused":{"counted":"PT0S","since":null},"underuse_told":false,"end_noted":null}');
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
INSERT INTO "watches" VALUES('watch carol olvi-2','carol','olvi-2',4,1,'2027-01-12 15:00:00.000000',NULL,NULL,0);
CREATE INDEX ix_episodes_closed_at ON episodes (closed_at);
CREATE INDEX ix_reservations_status ON reservations (status);
COMMIT;
