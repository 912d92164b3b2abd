BEGIN TRANSACTION;
CREATE TABLE checkrein_claims (id text PRIMARY KEY, until double precision);
INSERT INTO "checkrein_claims" VALUES('"approval_a5e456708ef94dd6862ea870ca1f6a12"',4952283795170.0);
CREATE TABLE checkrein_counters (
      id text PRIMARY KEY, name text NOT NULL, total text NOT NULL, max double precision,
      within_ms double precision, oldest double precision, updated_at double precision);
INSERT INTO "checkrein_counters" VALUES('"[\"shop\",\"total\",\"all\",\"u1\"]"','"[\"shop\",\"total\",\"all\",\"u1\"]"','300',600.0,3153600000000.0,1798680195186.0,1798680195186.0);
CREATE TABLE checkrein_entries (id integer PRIMARY KEY, counter_id text NOT NULL, at double precision NOT NULL, amount text NOT NULL);
INSERT INTO "checkrein_entries" VALUES(1,'"[\"shop\",\"total\",\"all\",\"u1\"]"',1798680195186.0,'300');
CREATE TABLE checkrein_versions (part text PRIMARY KEY, version integer NOT NULL);
INSERT INTO "checkrein_versions" VALUES('ledger',1);
CREATE INDEX checkrein_entries_by_time ON checkrein_entries (counter_id, at);
COMMIT;
