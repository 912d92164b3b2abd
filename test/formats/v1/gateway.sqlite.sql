BEGIN TRANSACTION;
CREATE TABLE checkrein_claims (id text PRIMARY KEY, until double precision);
CREATE TABLE checkrein_counters (
      id text PRIMARY KEY, name text NOT NULL, total text NOT NULL, max double precision,
      within_ms double precision, oldest double precision, updated_at double precision);
INSERT INTO "checkrein_counters" VALUES('"[\"shop\",\"total\",\"all\",\"ann b\"]"','"[\"shop\",\"total\",\"all\",\"ann b\"]"','177',600.0,3153600000000.0,1798680194262.0,1798680194292.0);
INSERT INTO "checkrein_counters" VALUES('"[\"shop\",\"total\",\"all\",\"bob\"]"','"[\"shop\",\"total\",\"all\",\"bob\"]"','55',600.0,3153600000000.0,1798680194360.0,1798680194360.0);
CREATE TABLE checkrein_entries (id integer PRIMARY KEY, counter_id text NOT NULL, at double precision NOT NULL, amount text NOT NULL);
INSERT INTO "checkrein_entries" VALUES(1,'"[\"shop\",\"total\",\"all\",\"ann b\"]"',1798680194262.0,'100');
INSERT INTO "checkrein_entries" VALUES(2,'"[\"shop\",\"total\",\"all\",\"ann b\"]"',1798680194292.0,'77');
INSERT INTO "checkrein_entries" VALUES(3,'"[\"shop\",\"total\",\"all\",\"bob\"]"',1798680194360.0,'55');
CREATE TABLE checkrein_events (
      thread_id text NOT NULL, seq bigint NOT NULL, run_id text NOT NULL, body text NOT NULL,
      answer_tool text, PRIMARY KEY (thread_id, seq));
CREATE TABLE checkrein_jobs (
      id text PRIMARY KEY, thread_id text NOT NULL, agent text NOT NULL, attempt integer NOT NULL, due_at bigint NOT NULL);
CREATE TABLE checkrein_keys (
      id text PRIMARY KEY, hash text NOT NULL UNIQUE, user_name text NOT NULL, role text NOT NULL,
      created_at bigint NOT NULL, revoked_at bigint);
CREATE TABLE checkrein_policies (hash text PRIMARY KEY, source text NOT NULL);
CREATE TABLE checkrein_records (
      thread_id text NOT NULL, name text NOT NULL, body text NOT NULL, PRIMARY KEY (thread_id, name));
INSERT INTO "checkrein_records" VALUES('gw_0hpku9v29o8e05e8a7605e94242973d282c16e19001','"fact:orders:A"','["fact:orders:A",{"value":{"id":"A","total":600},"expiresAt":4952280194175}]');
INSERT INTO "checkrein_records" VALUES('gw_0hpku9v29o8e05e8a7605e94242973d282c16e19001','"head"','["head",{"context":{"user":"ann b"},"seq":10}]');
INSERT INTO "checkrein_records" VALUES('gw_0hpku9v29o8e05e8a7605e94242973d282c16e19001','"counter:[\"shop\",\"calls\",\"conversation\"]"','["counter:[\"shop\",\"calls\",\"conversation\"]",{"total":"2","entries":[]}]');
INSERT INTO "checkrein_records" VALUES('gw_0hpku9v29o8e05e8a7605e94242973d282c16e19001','"doubt:call_8f2a6438053e6e17_3"','["doubt:call_8f2a6438053e6e17_3",{"callId":"call_8f2a6438053e6e17_3","tool":"pay","args":{"amount":77},"code":"tool_error","idempotencyKey":"43f14f7fe910f572b994f75facbd8083","at":1798680194292,"arguments":"{\"amount\":77}","identities":["pay {\"amount\":77}"],"sums":{"at":1798680194292,"runNumber":0,"run":[],"conversation":[],"all":[{"key":"[\"shop\",\"total\",\"all\",\"ann b\"]","amount":77,"max":600,"withinMs":3153600000000,"enforce":true}]},"unfinished":false,"forLoop":false}]');
INSERT INTO "checkrein_records" VALUES('gw_0hpku9v29o8e05e8a7605e94242973d282c16e19001','"held:approval_b63b7af521344d3aae0e338430d2896b"','["held:approval_b63b7af521344d3aae0e338430d2896b",{"approvalId":"approval_b63b7af521344d3aae0e338430d2896b","callId":"call_8f2a6438053e6e17_4","tool":"pay","args":{"amount":300},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"300"}],"expiresAt":4952280194300,"arguments":"{\"amount\":300}","plain":true,"shown":["large: A person approves more than 200."],"forLoop":false}]');
INSERT INTO "checkrein_records" VALUES('gw_0hpku9v29o8e05e8a7605e94242973d282c16e19001','"held:approval_9f72d9ef642947b69b4fd4e9bd5dca03"','["held:approval_9f72d9ef642947b69b4fd4e9bd5dca03",{"approvalId":"approval_9f72d9ef642947b69b4fd4e9bd5dca03","callId":"call_8f2a6438053e6e17_5","tool":"pay","args":{"amount":250},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"250"}],"expiresAt":4952280194306,"arguments":"{\"amount\":250}","plain":true,"shown":["large: A person approves more than 200."],"forLoop":false}]');
INSERT INTO "checkrein_records" VALUES('gw_0hpku9v29o8e05e8a7605e94242973d282c16e19001','"held:approval_4f5cf7bd30ac457682095e5f792454e7"','["held:approval_4f5cf7bd30ac457682095e5f792454e7",{"approvalId":"approval_4f5cf7bd30ac457682095e5f792454e7","callId":"call_8f2a6438053e6e17_6","tool":"pay","args":{"amount":260},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"260"}],"expiresAt":4952280194308,"arguments":"{\"amount\":260}","plain":true,"shown":["large: A person approves more than 200."],"forLoop":false}]');
INSERT INTO "checkrein_records" VALUES('gw_0hpku9v5rg022794c21ea3b4445821ea64ef4f86f0b','"fact:orders:A"','["fact:orders:A",{"value":{"id":"A","total":600},"expiresAt":4952280194337}]');
INSERT INTO "checkrein_records" VALUES('gw_0hpku9v5rg022794c21ea3b4445821ea64ef4f86f0b','"head"','["head",{"context":{"user":"cy"},"seq":4}]');
INSERT INTO "checkrein_records" VALUES('gw_0hpku9v5rg022794c21ea3b4445821ea64ef4f86f0b','"held:approval_f60ed2381e4746d0b0a059b64aae9b35"','["held:approval_f60ed2381e4746d0b0a059b64aae9b35",{"approvalId":"approval_f60ed2381e4746d0b0a059b64aae9b35","callId":"call_8f2a6438053e6e17_8","tool":"pay","args":{"amount":400},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"400"}],"expiresAt":4952280194342,"arguments":"{\"amount\":400}","plain":true,"shown":["large: A person approves more than 200."],"forLoop":false}]');
INSERT INTO "checkrein_records" VALUES('gw_0hpku9v66vkc3d21126c8de4ac19d5e4c4cfba159f4','"fact:orders:A"','["fact:orders:A",{"value":{"id":"A","total":600},"expiresAt":4952280194358}]');
INSERT INTO "checkrein_records" VALUES('gw_0hpku9v66vkc3d21126c8de4ac19d5e4c4cfba159f4','"head"','["head",{"context":{"user":"bob"},"seq":4}]');
INSERT INTO "checkrein_records" VALUES('gw_0hpku9v66vkc3d21126c8de4ac19d5e4c4cfba159f4','"counter:[\"shop\",\"calls\",\"conversation\"]"','["counter:[\"shop\",\"calls\",\"conversation\"]",{"total":"1","entries":[]}]');
INSERT INTO "checkrein_records" VALUES('gw_0hpku9v66vkc3d21126c8de4ac19d5e4c4cfba159f4','"doubt:call_8f2a6438053e6e17_10"','["doubt:call_8f2a6438053e6e17_10",{"callId":"call_8f2a6438053e6e17_10","tool":"pay","args":{"amount":55},"code":"interrupted","idempotencyKey":"7498bed1b5248bb8a5e8c118a6329cf6","at":1798680194360,"arguments":"{\"amount\":55}","identities":["pay {\"amount\":55}"],"sums":{"at":1798680194360,"runNumber":0,"run":[],"conversation":[],"all":[{"key":"[\"shop\",\"total\",\"all\",\"bob\"]","amount":55,"max":600,"withinMs":3153600000000,"enforce":true}]},"unfinished":true,"forLoop":false}]');
CREATE TABLE checkrein_reviews (
      id text PRIMARY KEY, kind text NOT NULL, ordinal text NOT NULL, thread_id text NOT NULL, run_id text,
      agent text NOT NULL, user_name text NOT NULL, call_key text NOT NULL, detail text NOT NULL,
      status text NOT NULL, decision text, applied integer NOT NULL DEFAULT 0, outcome text,
      created_at bigint NOT NULL, expires_at bigint);
INSERT INTO "checkrein_reviews" VALUES('unk_27e04db087e80b3c20b1322d','write','at_0hpku9v4zo077635c7d28144fc5a29957b1781ee908','gw_0hpku9v29o8e05e8a7605e94242973d282c16e19001',NULL,'shop','ann b','"call_8f2a6438053e6e17_3"','{"callId":"call_8f2a6438053e6e17_3","tool":"pay","args":{"amount":77},"code":"tool_error","idempotencyKey":"43f14f7fe910f572b994f75facbd8083"}','not_happened','{"by":"ops","at":1798680194327}',0,NULL,1798680194297,NULL);
INSERT INTO "checkrein_reviews" VALUES('approval_b63b7af521344d3aae0e338430d2896b','approval','at_0hpku9v552g3ad83dbfff4e431fbf84ff565a441c41','gw_0hpku9v29o8e05e8a7605e94242973d282c16e19001',NULL,'shop','ann b','"call_8f2a6438053e6e17_4"','{"approvalId":"approval_b63b7af521344d3aae0e338430d2896b","callId":"call_8f2a6438053e6e17_4","tool":"pay","args":{"amount":300},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"300"}],"expiresAt":4952280194300}','approved','{"by":"ops","reason":"Checked.","at":1798680194311}',0,NULL,1798680194305,4952280194300);
INSERT INTO "checkrein_reviews" VALUES('approval_9f72d9ef642947b69b4fd4e9bd5dca03','approval','at_0hpku9v56m0cc4ab1bf88674321ba2f8fc7d11f779f','gw_0hpku9v29o8e05e8a7605e94242973d282c16e19001',NULL,'shop','ann b','"call_8f2a6438053e6e17_5"','{"approvalId":"approval_9f72d9ef642947b69b4fd4e9bd5dca03","callId":"call_8f2a6438053e6e17_5","tool":"pay","args":{"amount":250},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"250"}],"expiresAt":4952280194306}','rejected','{"by":"ops","reason":"Twice.","at":1798680194316}',0,NULL,1798680194307,4952280194306);
INSERT INTO "checkrein_reviews" VALUES('approval_4f5cf7bd30ac457682095e5f792454e7','approval','at_0hpku9v57ds136c06fdcc864bd28e8cddff0e63f27c','gw_0hpku9v29o8e05e8a7605e94242973d282c16e19001',NULL,'shop','ann b','"call_8f2a6438053e6e17_6"','{"approvalId":"approval_4f5cf7bd30ac457682095e5f792454e7","callId":"call_8f2a6438053e6e17_6","tool":"pay","args":{"amount":260},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"260"}],"expiresAt":4952280194308}','pending',NULL,0,NULL,1798680194308,4952280194308);
INSERT INTO "checkrein_reviews" VALUES('approval_f60ed2381e4746d0b0a059b64aae9b35','approval','at_0hpku9v60pc77ffa0ae0de64a7b85dddb46ff6406d7','gw_0hpku9v5rg022794c21ea3b4445821ea64ef4f86f0b',NULL,'shop','cy','"call_8f2a6438053e6e17_8"','{"approvalId":"approval_f60ed2381e4746d0b0a059b64aae9b35","callId":"call_8f2a6438053e6e17_8","tool":"pay","args":{"amount":400},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"400"}],"expiresAt":4952280194342}','approved','{"by":"cy","at":1798680194350}',0,NULL,1798680194346,4952280194342);
CREATE TABLE checkrein_run_rules (rule text NOT NULL, run_id text NOT NULL, PRIMARY KEY (rule, run_id));
CREATE TABLE checkrein_runs (
      id text PRIMARY KEY, thread_id text NOT NULL, turn integer NOT NULL, agent text NOT NULL, user_name text NOT NULL,
      query text NOT NULL, status text NOT NULL, started integer NOT NULL DEFAULT 0, result text,
      policy text, request_key text, request_hash text, created_at bigint NOT NULL, ended_at bigint);
CREATE TABLE checkrein_sign_ins (hash text PRIMARY KEY, expires_at bigint NOT NULL);
CREATE TABLE checkrein_tallies (
      kind text NOT NULL, subject text NOT NULL, at bigint NOT NULL, name text NOT NULL, amount double precision NOT NULL,
      PRIMARY KEY (kind, subject, at, name));
INSERT INTO "checkrein_tallies" VALUES('calls','shop',0,'ok',4.0);
INSERT INTO "checkrein_tallies" VALUES('calls','shop',0,'unknown',1.0);
INSERT INTO "checkrein_tallies" VALUES('calls','shop',0,'held',4.0);
INSERT INTO "checkrein_tallies" VALUES('held','shop',1798678800000,'"large"',4.0);
CREATE TABLE checkrein_threads (
      id text PRIMARY KEY, identity text, agent text NOT NULL, user_name text NOT NULL,
      turns integer NOT NULL DEFAULT 0, revision bigint NOT NULL DEFAULT 0,
      job_id text, wanted integer NOT NULL DEFAULT 0, cancelled_run text, cancelled_by text,
      created_at bigint NOT NULL, updated_at bigint NOT NULL);
INSERT INTO "checkrein_threads" VALUES('gw_0hpku9v29o8e05e8a7605e94242973d282c16e19001','"[\"shop\",\"ann b\"]"','shop','ann b',0,8,NULL,0,NULL,NULL,1798680194171,1798680194309);
INSERT INTO "checkrein_threads" VALUES('gw_0hpku9v5rg022794c21ea3b4445821ea64ef4f86f0b','"[\"shop\",\"cy\"]"','shop','cy',0,2,NULL,0,NULL,NULL,1798680194334,1798680194347);
INSERT INTO "checkrein_threads" VALUES('gw_0hpku9v66vkc3d21126c8de4ac19d5e4c4cfba159f4','"[\"shop\",\"bob\"]"','shop','bob',0,2,NULL,0,NULL,NULL,1798680194354,1798680194360);
CREATE TABLE checkrein_versions (part text PRIMARY KEY, version integer NOT NULL);
INSERT INTO "checkrein_versions" VALUES('ledger',1);
INSERT INTO "checkrein_versions" VALUES('service',1);
CREATE INDEX checkrein_entries_by_time ON checkrein_entries (counter_id, at);
CREATE UNIQUE INDEX checkrein_threads_by_identity ON checkrein_threads (identity) WHERE identity IS NOT NULL;
CREATE INDEX checkrein_threads_by_user ON checkrein_threads (user_name, id);
CREATE INDEX checkrein_runs_by_agent ON checkrein_runs (agent, id);
CREATE INDEX checkrein_runs_by_status ON checkrein_runs (status, id);
CREATE INDEX checkrein_runs_by_user ON checkrein_runs (user_name, id);
CREATE INDEX checkrein_runs_by_thread ON checkrein_runs (thread_id, id);
CREATE UNIQUE INDEX checkrein_runs_by_request ON checkrein_runs (request_key) WHERE request_key IS NOT NULL;
CREATE INDEX checkrein_run_rules_by_run ON checkrein_run_rules (run_id);
CREATE INDEX checkrein_reviews_by_thread ON checkrein_reviews (thread_id, applied);
CREATE INDEX checkrein_reviews_by_status ON checkrein_reviews (kind, status, ordinal);
CREATE INDEX checkrein_reviews_by_age ON checkrein_reviews (kind, ordinal);
CREATE INDEX checkrein_reviews_by_run ON checkrein_reviews (kind, run_id, ordinal);
CREATE INDEX checkrein_jobs_by_time ON checkrein_jobs (agent, due_at);
COMMIT;
