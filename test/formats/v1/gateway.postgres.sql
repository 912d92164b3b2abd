SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA checkrein;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE checkrein.claims (
    id text NOT NULL COLLATE pg_catalog."C",
    until double precision
);
CREATE TABLE checkrein.counters (
    id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    total text NOT NULL,
    max double precision,
    within_ms double precision,
    oldest double precision,
    updated_at double precision
);
CREATE TABLE checkrein.entries (
    id bigint NOT NULL,
    counter_id text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    amount text NOT NULL
);
ALTER TABLE checkrein.entries ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME checkrein.entries_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE checkrein.events (
    thread_id text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    run_id text NOT NULL COLLATE pg_catalog."C",
    body text NOT NULL,
    answer_tool text
);
CREATE TABLE checkrein.jobs (
    id text NOT NULL COLLATE pg_catalog."C",
    thread_id text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    attempt integer NOT NULL,
    due_at bigint NOT NULL
);
CREATE TABLE checkrein.keys (
    id text NOT NULL COLLATE pg_catalog."C",
    hash text NOT NULL COLLATE pg_catalog."C",
    user_name text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL,
    created_at bigint NOT NULL,
    revoked_at bigint
);
CREATE TABLE checkrein.policies (
    hash text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL
);
CREATE TABLE checkrein.records (
    thread_id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    body text NOT NULL
);
CREATE TABLE checkrein.reviews (
    id text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    ordinal text NOT NULL COLLATE pg_catalog."C",
    thread_id text NOT NULL COLLATE pg_catalog."C",
    run_id text COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    user_name text NOT NULL COLLATE pg_catalog."C",
    call_key text NOT NULL COLLATE pg_catalog."C",
    detail text NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    decision text,
    applied integer DEFAULT 0 NOT NULL,
    outcome text,
    created_at bigint NOT NULL,
    expires_at bigint
);
CREATE TABLE checkrein.run_rules (
    rule text NOT NULL COLLATE pg_catalog."C",
    run_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE checkrein.runs (
    id text NOT NULL COLLATE pg_catalog."C",
    thread_id text NOT NULL COLLATE pg_catalog."C",
    turn integer NOT NULL,
    agent text NOT NULL COLLATE pg_catalog."C",
    user_name text NOT NULL COLLATE pg_catalog."C",
    query text NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    started integer DEFAULT 0 NOT NULL,
    result text,
    policy text,
    request_key text COLLATE pg_catalog."C",
    request_hash text,
    created_at bigint NOT NULL,
    ended_at bigint
);
CREATE TABLE checkrein.sign_ins (
    hash text NOT NULL COLLATE pg_catalog."C",
    expires_at bigint NOT NULL
);
CREATE TABLE checkrein.tallies (
    kind text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C",
    at bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    amount double precision NOT NULL
);
CREATE TABLE checkrein.threads (
    id text NOT NULL COLLATE pg_catalog."C",
    identity text COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    user_name text NOT NULL COLLATE pg_catalog."C",
    turns integer DEFAULT 0 NOT NULL,
    revision bigint DEFAULT 0 NOT NULL,
    job_id text,
    wanted integer DEFAULT 0 NOT NULL,
    cancelled_run text,
    cancelled_by text,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL
);
CREATE TABLE checkrein.versions (
    part text NOT NULL,
    version integer NOT NULL
);
INSERT INTO checkrein.counters VALUES ('"[\"shop\",\"total\",\"all\",\"ann b\"]"', '"[\"shop\",\"total\",\"all\",\"ann b\"]"', '177', 600, 3153600000000, 1798680195718, 1798680195727);
INSERT INTO checkrein.counters VALUES ('"[\"shop\",\"total\",\"all\",\"bob\"]"', '"[\"shop\",\"total\",\"all\",\"bob\"]"', '55', 600, 3153600000000, 1798680195785, 1798680195785);
INSERT INTO checkrein.entries OVERRIDING SYSTEM VALUE VALUES (1, '"[\"shop\",\"total\",\"all\",\"ann b\"]"', 1798680195718, '100');
INSERT INTO checkrein.entries OVERRIDING SYSTEM VALUE VALUES (2, '"[\"shop\",\"total\",\"all\",\"ann b\"]"', 1798680195727, '77');
INSERT INTO checkrein.entries OVERRIDING SYSTEM VALUE VALUES (3, '"[\"shop\",\"total\",\"all\",\"bob\"]"', 1798680195785, '55');
INSERT INTO checkrein.records VALUES ('gw_0hpku9vz288e4dac9d52c2d4222b15fcbaed35868b1', '"fact:orders:A"', '["fact:orders:A",{"value":{"id":"A","total":600},"expiresAt":4952280195707}]');
INSERT INTO checkrein.records VALUES ('gw_0hpku9vz288e4dac9d52c2d4222b15fcbaed35868b1', '"counter:[\"shop\",\"calls\",\"conversation\"]"', '["counter:[\"shop\",\"calls\",\"conversation\"]",{"total":"2","entries":[]}]');
INSERT INTO checkrein.records VALUES ('gw_0hpku9vz288e4dac9d52c2d4222b15fcbaed35868b1', '"doubt:call_8f2a6438053e6e17_15"', '["doubt:call_8f2a6438053e6e17_15",{"callId":"call_8f2a6438053e6e17_15","tool":"pay","args":{"amount":77},"code":"tool_error","idempotencyKey":"ac443efb828c760e46c96dd945b786ac","at":1798680195727,"arguments":"{\"amount\":77}","identities":["pay {\"amount\":77}"],"sums":{"at":1798680195727,"runNumber":0,"run":[],"conversation":[],"all":[{"key":"[\"shop\",\"total\",\"all\",\"ann b\"]","amount":77,"max":600,"withinMs":3153600000000,"enforce":true}]},"unfinished":false,"forLoop":false}]');
INSERT INTO checkrein.records VALUES ('gw_0hpku9vz288e4dac9d52c2d4222b15fcbaed35868b1', '"held:approval_386a7817bedf412aaafdcc6baf49b09d"', '["held:approval_386a7817bedf412aaafdcc6baf49b09d",{"approvalId":"approval_386a7817bedf412aaafdcc6baf49b09d","callId":"call_8f2a6438053e6e17_16","tool":"pay","args":{"amount":300},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"300"}],"expiresAt":4952280195739,"arguments":"{\"amount\":300}","plain":true,"shown":["large: A person approves more than 200."],"forLoop":false}]');
INSERT INTO checkrein.records VALUES ('gw_0hpku9vz288e4dac9d52c2d4222b15fcbaed35868b1', '"held:approval_74ed8e3d880648568b8ecd8389d2a128"', '["held:approval_74ed8e3d880648568b8ecd8389d2a128",{"approvalId":"approval_74ed8e3d880648568b8ecd8389d2a128","callId":"call_8f2a6438053e6e17_17","tool":"pay","args":{"amount":250},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"250"}],"expiresAt":4952280195745,"arguments":"{\"amount\":250}","plain":true,"shown":["large: A person approves more than 200."],"forLoop":false}]');
INSERT INTO checkrein.records VALUES ('gw_0hpku9vz288e4dac9d52c2d4222b15fcbaed35868b1', '"held:approval_8d642e6b36a14a20863134e0824332a7"', '["held:approval_8d642e6b36a14a20863134e0824332a7",{"approvalId":"approval_8d642e6b36a14a20863134e0824332a7","callId":"call_8f2a6438053e6e17_18","tool":"pay","args":{"amount":260},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"260"}],"expiresAt":4952280195751,"arguments":"{\"amount\":260}","plain":true,"shown":["large: A person approves more than 200."],"forLoop":false}]');
INSERT INTO checkrein.records VALUES ('gw_0hpku9vz288e4dac9d52c2d4222b15fcbaed35868b1', '"head"', '["head",{"context":{"user":"ann b"},"seq":10}]');
INSERT INTO checkrein.records VALUES ('gw_0hpku9w0ip477e729d43f18491d9331591a7a0e220f', '"fact:orders:A"', '["fact:orders:A",{"value":{"id":"A","total":600},"expiresAt":4952280195770}]');
INSERT INTO checkrein.records VALUES ('gw_0hpku9w0ip477e729d43f18491d9331591a7a0e220f', '"held:approval_ff29d74a528a4254a4f408bbbb4c303c"', '["held:approval_ff29d74a528a4254a4f408bbbb4c303c",{"approvalId":"approval_ff29d74a528a4254a4f408bbbb4c303c","callId":"call_8f2a6438053e6e17_20","tool":"pay","args":{"amount":400},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"400"}],"expiresAt":4952280195772,"arguments":"{\"amount\":400}","plain":true,"shown":["large: A person approves more than 200."],"forLoop":false}]');
INSERT INTO checkrein.records VALUES ('gw_0hpku9w0ip477e729d43f18491d9331591a7a0e220f', '"head"', '["head",{"context":{"user":"cy"},"seq":4}]');
INSERT INTO checkrein.records VALUES ('gw_0hpku9w0r6o1a3da764531b4748b1492a36ee9b0d77', '"fact:orders:A"', '["fact:orders:A",{"value":{"id":"A","total":600},"expiresAt":4952280195782}]');
INSERT INTO checkrein.records VALUES ('gw_0hpku9w0r6o1a3da764531b4748b1492a36ee9b0d77', '"counter:[\"shop\",\"calls\",\"conversation\"]"', '["counter:[\"shop\",\"calls\",\"conversation\"]",{"total":"1","entries":[]}]');
INSERT INTO checkrein.records VALUES ('gw_0hpku9w0r6o1a3da764531b4748b1492a36ee9b0d77', '"doubt:call_8f2a6438053e6e17_22"', '["doubt:call_8f2a6438053e6e17_22",{"callId":"call_8f2a6438053e6e17_22","tool":"pay","args":{"amount":55},"code":"interrupted","idempotencyKey":"e18990450beafe423a6d502b930d5c88","at":1798680195785,"arguments":"{\"amount\":55}","identities":["pay {\"amount\":55}"],"sums":{"at":1798680195785,"runNumber":0,"run":[],"conversation":[],"all":[{"key":"[\"shop\",\"total\",\"all\",\"bob\"]","amount":55,"max":600,"withinMs":3153600000000,"enforce":true}]},"unfinished":true,"forLoop":false}]');
INSERT INTO checkrein.records VALUES ('gw_0hpku9w0r6o1a3da764531b4748b1492a36ee9b0d77', '"head"', '["head",{"context":{"user":"bob"},"seq":4}]');
INSERT INTO checkrein.reviews VALUES ('approval_8d642e6b36a14a20863134e0824332a7', 'approval', 'at_0hpku9w074gcfff3583c97c4ada99b75f3b1c487060', 'gw_0hpku9vz288e4dac9d52c2d4222b15fcbaed35868b1', NULL, 'shop', 'ann b', '"call_8f2a6438053e6e17_18"', '{"approvalId":"approval_8d642e6b36a14a20863134e0824332a7","callId":"call_8f2a6438053e6e17_18","tool":"pay","args":{"amount":260},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"260"}],"expiresAt":4952280195751}', 'pending', NULL, 0, NULL, 1798680195753, 4952280195751);
INSERT INTO checkrein.reviews VALUES ('approval_386a7817bedf412aaafdcc6baf49b09d', 'approval', 'at_0hpku9vzxv4e2bef511c7a44ad9a5e964371d10ae3a', 'gw_0hpku9vz288e4dac9d52c2d4222b15fcbaed35868b1', NULL, 'shop', 'ann b', '"call_8f2a6438053e6e17_16"', '{"approvalId":"approval_386a7817bedf412aaafdcc6baf49b09d","callId":"call_8f2a6438053e6e17_16","tool":"pay","args":{"amount":300},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"300"}],"expiresAt":4952280195739}', 'approved', '{"by":"ops","reason":"Checked.","at":1798680195759}', 0, NULL, 1798680195742, 4952280195739);
INSERT INTO checkrein.reviews VALUES ('approval_74ed8e3d880648568b8ecd8389d2a128', 'approval', 'at_0hpku9w02hse7efeb1c23ed4103b5721c72bbf49b5e', 'gw_0hpku9vz288e4dac9d52c2d4222b15fcbaed35868b1', NULL, 'shop', 'ann b', '"call_8f2a6438053e6e17_17"', '{"approvalId":"approval_74ed8e3d880648568b8ecd8389d2a128","callId":"call_8f2a6438053e6e17_17","tool":"pay","args":{"amount":250},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"250"}],"expiresAt":4952280195745}', 'rejected', '{"by":"ops","reason":"Twice.","at":1798680195762}', 0, NULL, 1798680195747, 4952280195745);
INSERT INTO checkrein.reviews VALUES ('unk_2f2a1b2dfa2f32b2fb9058fb', 'write', 'at_0hpku9vzsgo42e19acd354643b09dfd54f31a858766', 'gw_0hpku9vz288e4dac9d52c2d4222b15fcbaed35868b1', NULL, 'shop', 'ann b', '"call_8f2a6438053e6e17_15"', '{"callId":"call_8f2a6438053e6e17_15","tool":"pay","args":{"amount":77},"code":"tool_error","idempotencyKey":"ac443efb828c760e46c96dd945b786ac"}', 'not_happened', '{"by":"ops","at":1798680195767}', 0, NULL, 1798680195735, NULL);
INSERT INTO checkrein.reviews VALUES ('approval_ff29d74a528a4254a4f408bbbb4c303c', 'approval', 'at_0hpku9w0nbs479a818d7f714dba9a59d0381f980f75', 'gw_0hpku9w0ip477e729d43f18491d9331591a7a0e220f', NULL, 'shop', 'cy', '"call_8f2a6438053e6e17_20"', '{"approvalId":"approval_ff29d74a528a4254a4f408bbbb4c303c","callId":"call_8f2a6438053e6e17_20","tool":"pay","args":{"amount":400},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"400"}],"expiresAt":4952280195772}', 'approved', '{"by":"cy","at":1798680195778}', 0, NULL, 1798680195774, 4952280195772);
INSERT INTO checkrein.tallies VALUES ('calls', 'shop', 0, 'unknown', 1);
INSERT INTO checkrein.tallies VALUES ('calls', 'shop', 0, 'held', 4);
INSERT INTO checkrein.tallies VALUES ('held', 'shop', 1798678800000, '"large"', 4);
INSERT INTO checkrein.tallies VALUES ('calls', 'shop', 0, 'ok', 4);
INSERT INTO checkrein.threads VALUES ('gw_0hpku9vz288e4dac9d52c2d4222b15fcbaed35868b1', '"[\"shop\",\"ann b\"]"', 'shop', 'ann b', 0, 8, NULL, 0, NULL, NULL, 1798680195701, 1798680195754);
INSERT INTO checkrein.threads VALUES ('gw_0hpku9w0ip477e729d43f18491d9331591a7a0e220f', '"[\"shop\",\"cy\"]"', 'shop', 'cy', 0, 2, NULL, 0, NULL, NULL, 1798680195769, 1798680195776);
INSERT INTO checkrein.threads VALUES ('gw_0hpku9w0r6o1a3da764531b4748b1492a36ee9b0d77', '"[\"shop\",\"bob\"]"', 'shop', 'bob', 0, 2, NULL, 0, NULL, NULL, 1798680195780, 1798680195787);
INSERT INTO checkrein.versions VALUES ('ledger', 1);
INSERT INTO checkrein.versions VALUES ('service', 1);
SELECT pg_catalog.setval('checkrein.entries_id_seq', 3, true);
ALTER TABLE ONLY checkrein.claims
    ADD CONSTRAINT claims_pkey PRIMARY KEY (id);
ALTER TABLE ONLY checkrein.counters
    ADD CONSTRAINT counters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY checkrein.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY checkrein.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (thread_id, seq);
ALTER TABLE ONLY checkrein.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY checkrein.keys
    ADD CONSTRAINT keys_hash_key UNIQUE (hash);
ALTER TABLE ONLY checkrein.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY checkrein.policies
    ADD CONSTRAINT policies_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY checkrein.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (thread_id, name);
ALTER TABLE ONLY checkrein.reviews
    ADD CONSTRAINT reviews_pkey PRIMARY KEY (id);
ALTER TABLE ONLY checkrein.run_rules
    ADD CONSTRAINT run_rules_pkey PRIMARY KEY (rule, run_id);
ALTER TABLE ONLY checkrein.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY checkrein.sign_ins
    ADD CONSTRAINT sign_ins_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY checkrein.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (kind, subject, at, name);
ALTER TABLE ONLY checkrein.threads
    ADD CONSTRAINT threads_pkey PRIMARY KEY (id);
ALTER TABLE ONLY checkrein.versions
    ADD CONSTRAINT versions_pkey PRIMARY KEY (part);
CREATE INDEX checkrein_entries_by_time ON checkrein.entries USING btree (counter_id, at);
CREATE INDEX checkrein_jobs_by_time ON checkrein.jobs USING btree (agent, due_at);
CREATE INDEX checkrein_reviews_by_age ON checkrein.reviews USING btree (kind, ordinal);
CREATE INDEX checkrein_reviews_by_run ON checkrein.reviews USING btree (kind, run_id, ordinal);
CREATE INDEX checkrein_reviews_by_status ON checkrein.reviews USING btree (kind, status, ordinal);
CREATE INDEX checkrein_reviews_by_thread ON checkrein.reviews USING btree (thread_id, applied);
CREATE INDEX checkrein_run_rules_by_run ON checkrein.run_rules USING btree (run_id);
CREATE INDEX checkrein_runs_by_agent ON checkrein.runs USING btree (agent, id);
CREATE UNIQUE INDEX checkrein_runs_by_request ON checkrein.runs USING btree (request_key) WHERE (request_key IS NOT NULL);
CREATE INDEX checkrein_runs_by_status ON checkrein.runs USING btree (status, id);
CREATE INDEX checkrein_runs_by_thread ON checkrein.runs USING btree (thread_id, id);
CREATE INDEX checkrein_runs_by_user ON checkrein.runs USING btree (user_name, id);
CREATE UNIQUE INDEX checkrein_threads_by_identity ON checkrein.threads USING btree (identity) WHERE (identity IS NOT NULL);
CREATE INDEX checkrein_threads_by_user ON checkrein.threads USING btree (user_name, id);
ALTER TABLE checkrein.claims ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkrein.counters ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkrein.entries ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkrein.events ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkrein.jobs ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkrein.keys ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkrein.policies ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkrein.records ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkrein.reviews ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkrein.run_rules ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkrein.runs ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkrein.sign_ins ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkrein.tallies ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkrein.threads ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkrein.versions ENABLE ROW LEVEL SECURITY;
