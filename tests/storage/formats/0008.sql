-- A database as revision 0008 stored it. Never edit this file.
BEGIN TRANSACTION;
CREATE TABLE addresses (
	name VARCHAR NOT NULL,
	value VARCHAR NOT NULL,
	PRIMARY KEY (name)
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0008');
CREATE TABLE allocations (
	node VARCHAR NOT NULL,
	login VARCHAR NOT NULL,
	gpus INTEGER NOT NULL,
	start BIGINT NOT NULL,
	held JSON NOT NULL,
	PRIMARY KEY (node)
);
INSERT INTO "allocations" VALUES('gpu01','login1',4,1799766000,'[[0,"bob",1799766000],[1,"bob",1799766000]]');
INSERT INTO "allocations" VALUES('gpu02','login1',4,1799766000,'[]');
INSERT INTO "allocations" VALUES('mix01','login1',4,1799766000,'[]');
CREATE TABLE audit (
	number INTEGER NOT NULL,
	at DATETIME NOT NULL,
	kind VARCHAR NOT NULL,
	text VARCHAR NOT NULL,
	"by" VARCHAR,
	about VARCHAR,
	topic VARCHAR,
	message VARCHAR,
	PRIMARY KEY (number)
);
INSERT INTO "audit" VALUES(1,'2027-01-11 15:00:00.000000','node_added','mix was added',NULL,NULL,'mix',NULL);
INSERT INTO "audit" VALUES(2,'2027-01-12 15:00:00.000000','node_added','login1 was added',NULL,NULL,'login1',NULL);
INSERT INTO "audit" VALUES(3,'2027-01-12 15:00:00.000000','command','/watch 2 nodes 4 a100 80gb → Watching for 4 GPUs on each of 2 nodes (A100, 80 GB or more)
I''ll send you one message when Slurm has room, up to Wed 09:00 CST.
Queued jobs come first, so a batch job starts sooner if you submit it now.','bob',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(4,'2027-01-12 15:00:00.000000','command','/reserve 2 t4 2h fri 10am → Booked R1: 2 GPUs on mix (T4 16 GB)
Fri 15 Jan 10:00–12:00 CST
Needs: T4
It is announced in the channel.','alice','alice','R1',NULL);
INSERT INTO "audit" VALUES(5,'2027-01-12 15:00:00.000000','announced','R1 · 2 GPUs on mix (T4 16 GB)
Who: alice
When: Fri 15 Jan 10:00–12:00 CST
Needs: T4
Status: Scheduled',NULL,'#channel','R1','16a7936faa2143758f1858d2d7dffd0d');
INSERT INTO "audit" VALUES(6,'2027-01-12 15:00:00.000000','delivered','',NULL,'#channel',NULL,'16a7936faa2143758f1858d2d7dffd0d');
INSERT INTO "audit" VALUES(7,'2027-01-12 15:00:00.000000','command','/assign guest bob → The account guest is now linked to bob.
I have never seen that account on a GPU, so please check its spelling.','admin','bob',NULL,NULL);
INSERT INTO "audit" VALUES(8,'2027-01-12 15:00:00.000000','command','/exempt backup → The account backup is now exempt from the limit and the spare.
Its GPUs still show as held, and reservations still come first.
I have never seen that account on a GPU, so please check its spelling.','admin',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(9,'2027-01-12 15:00:00.000000','command','/maintenance mix gpus 4-7 fri 9am-1pm for "fans" → M1: GPUs 4–7 of mix out of service
When: Fri 15 Jan 09:00–13:00 CST
For: fans
These lose GPUs. Their owners are told, and choose what to do:
alice: R1 · 2 GPUs on mix (T4 16 GB) · Fri 15 Jan 10:00–12:00 CST','admin',NULL,'M1',NULL);
INSERT INTO "audit" VALUES(10,'2027-01-12 15:00:00.000000','maintenance','M1: M1: GPUs 4–7 of mix out of service',NULL,NULL,'mix',NULL);
INSERT INTO "audit" VALUES(11,'2027-01-12 15:00:00.000000','displaced','Maintenance leaves no GPUs for your R1
R1: 2 GPUs on mix (T4 16 GB) · Fri 15 Jan 10:00–12:00 CST
Maintenance: M1 · GPUs 4–7 of mix · Fri 15 Jan 09:00–13:00 CST · fans
I''ve changed nothing. If you leave it, it goes short for that time.',NULL,'alice','R1','593a71ed28e84d169fde443ca720e106');
INSERT INTO "audit" VALUES(12,'2027-01-12 15:00:00.000000','delivered','',NULL,'alice',NULL,'593a71ed28e84d169fde443ca720e106');
CREATE TABLE claimants (
	person VARCHAR NOT NULL,
	claimed_at JSON NOT NULL,
	PRIMARY KEY (person),
	FOREIGN KEY(person) REFERENCES people (id)
);
CREATE TABLE days (
	start BIGINT NOT NULL,
	"end" BIGINT NOT NULL,
	day DATE NOT NULL,
	held JSON NOT NULL,
	known JSON NOT NULL,
	PRIMARY KEY (start)
);
INSERT INTO "days" VALUES(1799647200,1799733600,'2027-01-11','[0,0,0,0,0,0,0,0,0,3600,3600,0,0,0,0,0,0,0,0,0,0,0,0,0]','[0,0,0,0,0,0,0,0,0,28800,28800,28800,28800,28800,28800,28800,28800,28800,28800,28800,28800,28800,28800,28800]');
CREATE TABLE drive_marks (
	about VARCHAR NOT NULL,
	told_at DATETIME NOT NULL,
	PRIMARY KEY (about)
);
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
CREATE TABLE feeds (
	person VARCHAR NOT NULL,
	nonce VARCHAR NOT NULL,
	PRIMARY KEY (person),
	FOREIGN KEY(person) REFERENCES people (id)
);
INSERT INTO "feeds" VALUES('bob','a nonce');
CREATE TABLE labs (
	id VARCHAR NOT NULL,
	paused BOOLEAN NOT NULL,
	last_reservation INTEGER NOT NULL,
	up_at DATETIME,
	last_maintenance INTEGER NOT NULL,
	link_key VARCHAR NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "labs" VALUES('lab',0,1,NULL,1,'a key');
CREATE TABLE maintenance (
	number INTEGER NOT NULL,
	node VARCHAR NOT NULL,
	gpus JSON NOT NULL,
	start DATETIME NOT NULL,
	"end" DATETIME NOT NULL,
	"by" VARCHAR NOT NULL,
	reason VARCHAR NOT NULL,
	told JSON NOT NULL,
	over BOOLEAN NOT NULL,
	PRIMARY KEY (number),
	FOREIGN KEY(node) REFERENCES nodes (name)
);
INSERT INTO "maintenance" VALUES(1,'mix','[4,5,6,7]','2027-01-15 15:00:00.000000','2027-01-15 19:00:00.000000','admin','fans','[]',0);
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
INSERT INTO "messages" VALUES('16a7936faa2143758f1858d2d7dffd0d','announced','#channel','{"title":"R1 · 2 GPUs on mix (T4 16 GB)","blocks":[{"label":"Who","value":"alice","mention":"alice"},{"label":"When","value":"Fri 15 Jan 10:00–12:00 CST","mention":null},{"label":"Needs","value":"T4","mention":null},{"label":"Status","value":"Scheduled · clashes with maintenance","mention":null},{"label":"Maintenance","value":"M1 · GPUs 4–7 of mix · Fri 15 Jan 09:00–13:00 CST · fans","mention":null}],"buttons":[{"title":"Cancel","command":"/cancel R1","asks":null},{"title":"Object","command":"/object R1","asks":"Why? The lab will see this"}],"tone":"good"}','2027-01-12 15:00:00.000000','R1','{"in":"channel"}','{}',0,0);
INSERT INTO "messages" VALUES('593a71ed28e84d169fde443ca720e106','displaced','alice','{"title":"Maintenance leaves no GPUs for your R1","blocks":[{"label":"R1","value":"2 GPUs on mix (T4 16 GB) · Fri 15 Jan 10:00–12:00 CST","mention":null},{"label":"Maintenance","value":"M1 · GPUs 4–7 of mix · Fri 15 Jan 09:00–13:00 CST · fans","mention":null},{"text":"I''ve changed nothing. If you leave it, it goes short for that time.","style":"plain"}],"buttons":[{"title":"Move to mix (T4 16 GB), Fri 13:00 CST","command":"/move R1 mix 2027-01-15 13:00 UTC-6","asks":null},{"title":"Cancel","command":"/cancel R1","asks":null}],"tone":"warning"}','2027-01-12 15:00:00.000000','R1','null','{}',0,0);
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
	troubles JSON NOT NULL,
	drives JSON NOT NULL,
	cuda VARCHAR,
	PRIMARY KEY (name)
);
INSERT INTO "nodes" VALUES('mix','935c28b0f1e63b5350df68cb8cd7ba544f3e407c45b3ca3021c9071f1d324ec9',NULL,'9000-01-01 00:00:00.000000',NULL,0,'[{"index":0,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null,"mib":40960,"capability":null},{"index":1,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null,"mib":40960,"capability":null},{"index":2,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null,"mib":40960,"capability":null},{"index":3,"uuid":null,"model":"NVIDIA A100-SXM4-40GB","fault":null,"faulty_since":null,"mib":40960,"capability":null},{"index":4,"uuid":null,"model":"Tesla T4","fault":null,"faulty_since":null,"mib":15360,"capability":null},{"index":5,"uuid":null,"model":"Tesla T4","fault":null,"faulty_since":null,"mib":15360,"capability":null},{"index":6,"uuid":null,"model":"Tesla T4","fault":null,"faulty_since":null,"mib":15360,"capability":null},{"index":7,"uuid":null,"model":"Tesla T4","fault":null,"faulty_since":null,"mib":15360,"capability":null}]','[]','null','[]','[]','12.4');
INSERT INTO "nodes" VALUES('login1','05ffc088fe832a9c8756f49b107cbf98119f2005bdec9bd17c8de4dfb609ef4a',NULL,'2027-01-12 15:00:00.000000',NULL,0,'[]','[]','null','[]','[]',NULL);
CREATE TABLE open_spells (
	node VARCHAR NOT NULL,
	gpus INTEGER NOT NULL,
	start BIGINT NOT NULL,
	PRIMARY KEY (node)
);
INSERT INTO "open_spells" VALUES('mix',8,1799679600);
CREATE TABLE pairings (
	account VARCHAR NOT NULL,
	person VARCHAR NOT NULL,
	linked BOOLEAN NOT NULL,
	PRIMARY KEY (account),
	FOREIGN KEY(person) REFERENCES people (id)
);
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
	slot_model VARCHAR,
	indices JSON NOT NULL,
	short_notice BOOLEAN NOT NULL,
	depends_on_jobs BOOLEAN NOT NULL,
	start_told BOOLEAN NOT NULL,
	card VARCHAR,
	approved_by VARCHAR,
	closed_by VARCHAR,
	reason VARCHAR NOT NULL,
	earlier_sizes JSON NOT NULL,
	objections JSON NOT NULL,
	claim JSON NOT NULL,
	moved_for VARCHAR,
	moved_by_silence BOOLEAN NOT NULL,
	declined JSON NOT NULL,
	room JSON NOT NULL,
	upkeep JSON NOT NULL,
	PRIMARY KEY (number),
	FOREIGN KEY(owner) REFERENCES people (id),
	FOREIGN KEY(slot_node) REFERENCES nodes (name)
);
INSERT INTO "reservations" VALUES(1,'alice','{"gpus":2,"length":"PT2H","node":null,"start":"2027-01-15T16:00:00Z","at_once":false,"until":null,"after":null,"deadline":null,"note":"","extra":false,"wanted":{"kinds":["T4"],"without":[],"gb":null,"cuda":null,"group":null},"model":null}','2027-01-12 15:00:00.000000','scheduled','mix',2,'2027-01-15 16:00:00.000000','2027-01-15 18:00:00.000000','Tesla T4','[]',0,0,0,NULL,NULL,NULL,'','[]','[]','null',NULL,0,'[]','{"warned":[],"asked_before":[],"asked_after":[],"in_the_way":[],"blocked":false,"displaced_by":["M1"],"told_of":["M1"],"called_off":false}','{"unused":{"counted":"PT0S","since":null},"warning":"none","snoozed_until":null,"underused":{"counted":"PT0S","since":null},"underuse_told":false,"end_noted":null,"excused":"PT0S"}');
CREATE TABLE rulings (
	account VARCHAR NOT NULL,
	person VARCHAR,
	exempt BOOLEAN NOT NULL,
	PRIMARY KEY (account),
	FOREIGN KEY(person) REFERENCES people (id)
);
INSERT INTO "rulings" VALUES('guest','bob',0);
INSERT INTO "rulings" VALUES('backup',NULL,1);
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
CREATE TABLE shares (
	start BIGINT NOT NULL,
	holder VARCHAR NOT NULL,
	reserved BIGINT NOT NULL,
	used BIGINT NOT NULL,
	used_reserved BIGINT NOT NULL,
	PRIMARY KEY (start, holder)
)
 WITHOUT ROWID

;
INSERT INTO "shares" VALUES(1799647200,'alice',0,7200,0);
CREATE TABLE slurm_watches (
	id VARCHAR NOT NULL,
	person VARCHAR NOT NULL,
	wish JSON NOT NULL,
	expires_at DATETIME NOT NULL,
	PRIMARY KEY (id),
	FOREIGN KEY(person) REFERENCES people (id)
);
INSERT INTO "slurm_watches" VALUES('bob 0','bob','{"gpus":4,"nodes":2,"place":null,"hardware":{"kinds":["A100"],"without":[],"gb":80,"cuda":null,"group":null},"preemptible":false}','2027-01-13 15:00:00.000000');
CREATE TABLE spells (
	number INTEGER NOT NULL,
	node VARCHAR NOT NULL,
	gpus INTEGER NOT NULL,
	start BIGINT NOT NULL,
	"end" BIGINT NOT NULL,
	PRIMARY KEY (number)
);
CREATE TABLE stints (
	number INTEGER NOT NULL,
	node VARCHAR NOT NULL,
	gpu INTEGER NOT NULL,
	holder VARCHAR NOT NULL,
	start BIGINT NOT NULL,
	"end" BIGINT NOT NULL,
	PRIMARY KEY (number)
);
INSERT INTO "stints" VALUES(1,'mix',0,'alice',1799679600,1799686800);
CREATE TABLE visits (
	account VARCHAR NOT NULL,
	node VARCHAR NOT NULL,
	left_at DATETIME NOT NULL,
	PRIMARY KEY (account),
	FOREIGN KEY(node) REFERENCES nodes (name)
);
INSERT INTO "visits" VALUES('alice','mix','2027-01-11 17:00:00.000000');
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
	wanted JSON NOT NULL,
	PRIMARY KEY ("key"),
	FOREIGN KEY(person) REFERENCES people (id),
	FOREIGN KEY(node) REFERENCES nodes (name)
);
CREATE INDEX ix_audit_by ON audit ("by");
CREATE INDEX ix_audit_topic ON audit (topic);
CREATE INDEX ix_audit_at ON audit (at);
CREATE INDEX ix_audit_about ON audit (about);
CREATE INDEX ix_stints_node ON stints (node, "end");
CREATE INDEX ix_stints_holder ON stints (holder, "end");
CREATE INDEX ix_stints_end ON stints ("end");
CREATE INDEX ix_spells_end ON spells ("end");
CREATE INDEX ix_shares_holder ON shares (holder);
CREATE INDEX ix_reservations_status ON reservations (status);
CREATE INDEX ix_reservations_owner ON reservations (owner, slot_end);
CREATE INDEX ix_reservations_slot_end ON reservations (slot_end);
CREATE INDEX ix_reservations_slot_node ON reservations (slot_node, slot_end);
CREATE INDEX ix_episodes_closed_at ON episodes (closed_at);
COMMIT;
