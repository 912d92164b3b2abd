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
INSERT INTO checkrein.counters VALUES ('"[\"shop\",\"total\",\"all\",\"u1\"]"', '"[\"shop\",\"total\",\"all\",\"u1\"]"', '177', 600, 3153600000000, 1798183391333, 1798183391422);
INSERT INTO checkrein.counters VALUES ('"[\"\",\"address\",\"requests\",\"127.0.0.1\"]"', '"[\"\",\"address\",\"requests\",\"127.0.0.1\"]"', '5', 120, 60000, 1798183391203, 1798183391441);
INSERT INTO checkrein.counters VALUES ('"[\"\",\"user\",\"requests\",\"u1\"]"', '"[\"\",\"user\",\"requests\",\"u1\"]"', '5', 60, 60000, 1798183391203, 1798183391441);
INSERT INTO checkrein.entries OVERRIDING SYSTEM VALUE VALUES (1, '"[\"\",\"address\",\"requests\",\"127.0.0.1\"]"', 1798183391203, '1');
INSERT INTO checkrein.entries OVERRIDING SYSTEM VALUE VALUES (2, '"[\"\",\"user\",\"requests\",\"u1\"]"', 1798183391203, '1');
INSERT INTO checkrein.entries OVERRIDING SYSTEM VALUE VALUES (3, '"[\"\",\"address\",\"requests\",\"127.0.0.1\"]"', 1798183391319, '1');
INSERT INTO checkrein.entries OVERRIDING SYSTEM VALUE VALUES (4, '"[\"\",\"user\",\"requests\",\"u1\"]"', 1798183391319, '1');
INSERT INTO checkrein.entries OVERRIDING SYSTEM VALUE VALUES (5, '"[\"shop\",\"total\",\"all\",\"u1\"]"', 1798183391333, '100');
INSERT INTO checkrein.entries OVERRIDING SYSTEM VALUE VALUES (6, '"[\"\",\"address\",\"requests\",\"127.0.0.1\"]"', 1798183391367, '1');
INSERT INTO checkrein.entries OVERRIDING SYSTEM VALUE VALUES (7, '"[\"\",\"user\",\"requests\",\"u1\"]"', 1798183391367, '1');
INSERT INTO checkrein.entries OVERRIDING SYSTEM VALUE VALUES (8, '"[\"\",\"address\",\"requests\",\"127.0.0.1\"]"', 1798183391410, '1');
INSERT INTO checkrein.entries OVERRIDING SYSTEM VALUE VALUES (9, '"[\"\",\"user\",\"requests\",\"u1\"]"', 1798183391410, '1');
INSERT INTO checkrein.entries OVERRIDING SYSTEM VALUE VALUES (10, '"[\"shop\",\"total\",\"all\",\"u1\"]"', 1798183391422, '77');
INSERT INTO checkrein.entries OVERRIDING SYSTEM VALUE VALUES (11, '"[\"\",\"address\",\"requests\",\"127.0.0.1\"]"', 1798183391441, '1');
INSERT INTO checkrein.entries OVERRIDING SYSTEM VALUE VALUES (12, '"[\"\",\"user\",\"requests\",\"u1\"]"', 1798183391441, '1');
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 1, 'run_0hpei1nelax66badf1495144623a21201c4a4d6f45c', '{"type":"opened","policy":{"name":"shop","hash":"b2f5f926f8f60077af78abf85c3fc733c50ea37d7e1512d161af24c123bcb808"},"context":{"user":"u1"},"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":1,"seq":1,"at":1798183391228}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 2, 'run_0hpei1nelax66badf1495144623a21201c4a4d6f45c', '{"type":"run_started","input":"look","version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":1,"seq":2,"at":1798183391228}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 3, 'run_0hpei1nelax66badf1495144623a21201c4a4d6f45c', '{"type":"model_replied","step":1,"model":"echo","text":"","calls":[{"callId":"call_a9b030a98eb0f218_1","name":"look","arguments":"{}"}],"stop":"end","usage":{"inputTokens":10,"outputTokens":1,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":11,"estimated":false},"ms":1,"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":1,"seq":3,"at":1798183391234}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 4, 'run_0hpei1nelax66badf1495144623a21201c4a4d6f45c', '{"type":"call_started","callId":"call_a9b030a98eb0f218_1","tool":"look","args":{},"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":1,"seq":4,"at":1798183391280}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 5, 'run_0hpei1nelax66badf1495144623a21201c4a4d6f45c', '{"type":"call_ended","callId":"call_a9b030a98eb0f218_1","tool":"look","arguments":"{}","args":{},"outcome":{"status":"ok","callId":"call_a9b030a98eb0f218_1","result":{"id":"A","total":600}},"ms":55,"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":1,"seq":5,"at":1798183391289}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 6, 'run_0hpei1nelax66badf1495144623a21201c4a4d6f45c', '{"type":"model_replied","step":2,"model":"echo","text":"{\"id\":\"A\",\"total\":600}","calls":[],"stop":"end","usage":{"inputTokens":10,"outputTokens":1,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":11,"estimated":false},"ms":0,"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":1,"seq":6,"at":1798183391294}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 7, 'run_0hpei1nelax66badf1495144623a21201c4a4d6f45c', '{"type":"run_ended","status":"ok","answer":"{\"id\":\"A\",\"total\":600}","steps":2,"validationErrors":0,"usage":{"inputTokens":20,"outputTokens":2,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":22,"estimated":false},"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":1,"seq":7,"at":1798183391295}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 8, 'run_0hpei1nh19k1a8760c89b09475b86f7df4fb2d35ef1', '{"type":"opened","policy":{"name":"shop","hash":"b2f5f926f8f60077af78abf85c3fc733c50ea37d7e1512d161af24c123bcb808"},"context":{"user":"u1"},"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":2,"seq":8,"at":1798183391329}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 9, 'run_0hpei1nh19k1a8760c89b09475b86f7df4fb2d35ef1', '{"type":"run_started","input":"pay 100","version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":2,"seq":9,"at":1798183391329}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 10, 'run_0hpei1nh19k1a8760c89b09475b86f7df4fb2d35ef1', '{"type":"model_replied","step":1,"model":"echo","text":"","calls":[{"callId":"call_a9b030a98eb0f218_2","name":"pay","arguments":"{\"amount\":100}"}],"stop":"end","usage":{"inputTokens":10,"outputTokens":1,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":11,"estimated":false},"ms":0,"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":2,"seq":10,"at":1798183391333}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 11, 'run_0hpei1nh19k1a8760c89b09475b86f7df4fb2d35ef1', '{"type":"call_started","callId":"call_a9b030a98eb0f218_2","tool":"pay","args":{"amount":100},"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":2,"seq":11,"at":1798183391338}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 12, 'run_0hpei1nh19k1a8760c89b09475b86f7df4fb2d35ef1', '{"type":"call_ended","callId":"call_a9b030a98eb0f218_2","tool":"pay","arguments":"{\"amount\":100}","args":{"amount":100},"outcome":{"status":"ok","callId":"call_a9b030a98eb0f218_2","result":{"paid":100}},"ms":16,"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":2,"seq":12,"at":1798183391349}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 13, 'run_0hpei1nh19k1a8760c89b09475b86f7df4fb2d35ef1', '{"type":"model_replied","step":2,"model":"echo","text":"{\"paid\":100}","calls":[],"stop":"end","usage":{"inputTokens":10,"outputTokens":1,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":11,"estimated":false},"ms":0,"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":2,"seq":13,"at":1798183391353}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 14, 'run_0hpei1nh19k1a8760c89b09475b86f7df4fb2d35ef1', '{"type":"run_ended","status":"ok","answer":"{\"paid\":100}","steps":2,"validationErrors":0,"usage":{"inputTokens":20,"outputTokens":2,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":22,"estimated":false},"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":2,"seq":14,"at":1798183391354}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 15, 'run_0hpei1ni1j4971157a93e3f4f799e75441b2778e15b', '{"type":"opened","policy":{"name":"shop","hash":"b2f5f926f8f60077af78abf85c3fc733c50ea37d7e1512d161af24c123bcb808"},"context":{"user":"u1"},"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":3,"seq":15,"at":1798183391377}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 16, 'run_0hpei1ni1j4971157a93e3f4f799e75441b2778e15b', '{"type":"run_started","input":"pay 9000","version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":3,"seq":16,"at":1798183391377}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 17, 'run_0hpei1ni1j4971157a93e3f4f799e75441b2778e15b', '{"type":"model_replied","step":1,"model":"echo","text":"","calls":[{"callId":"call_a9b030a98eb0f218_3","name":"pay","arguments":"{\"amount\":9000}"}],"stop":"end","usage":{"inputTokens":10,"outputTokens":1,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":11,"estimated":false},"ms":0,"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":3,"seq":17,"at":1798183391382}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 18, 'run_0hpei1ni1j4971157a93e3f4f799e75441b2778e15b', '{"type":"call_ended","callId":"call_a9b030a98eb0f218_3","tool":"pay","arguments":"{\"amount\":9000}","args":{"amount":9000},"outcome":{"status":"denied","callId":"call_a9b030a98eb0f218_3","code":"policy","problems":[{"message":"One payment is at most 500.","rule":"ceiling"}]},"ms":2,"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":3,"seq":18,"at":1798183391384}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 19, 'run_0hpei1ni1j4971157a93e3f4f799e75441b2778e15b', '{"type":"model_replied","step":2,"model":"echo","text":"{\"error\":\"policy\",\"message\":\"The call did not run.\",\"problems\":[{\"message\":\"One payment is at most 500.\",\"rule\":\"ceiling\"}]}","calls":[],"stop":"end","usage":{"inputTokens":10,"outputTokens":1,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":11,"estimated":false},"ms":0,"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":3,"seq":19,"at":1798183391388}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 20, 'run_0hpei1ni1j4971157a93e3f4f799e75441b2778e15b', '{"type":"run_ended","status":"ok","answer":"{\"error\":\"policy\",\"message\":\"The call did not run.\",\"problems\":[{\"message\":\"One payment is at most 500.\",\"rule\":\"ceiling\"}]}","steps":2,"validationErrors":0,"usage":{"inputTokens":20,"outputTokens":2,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":22,"estimated":false},"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":3,"seq":20,"at":1798183391388}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 21, 'run_0hpei1nizhc480c7bc350a247e28da44408e4229685', '{"type":"opened","policy":{"name":"shop","hash":"b2f5f926f8f60077af78abf85c3fc733c50ea37d7e1512d161af24c123bcb808"},"context":{"user":"u1"},"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":4,"seq":21,"at":1798183391419}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 22, 'run_0hpei1nizhc480c7bc350a247e28da44408e4229685', '{"type":"run_started","input":"pay 77","version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":4,"seq":22,"at":1798183391419}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 23, 'run_0hpei1nizhc480c7bc350a247e28da44408e4229685', '{"type":"model_replied","step":1,"model":"echo","text":"","calls":[{"callId":"call_a9b030a98eb0f218_4","name":"pay","arguments":"{\"amount\":77}"}],"stop":"end","usage":{"inputTokens":10,"outputTokens":1,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":11,"estimated":false},"ms":0,"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":4,"seq":23,"at":1798183391422}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 24, 'run_0hpei1nizhc480c7bc350a247e28da44408e4229685', '{"type":"call_started","callId":"call_a9b030a98eb0f218_4","tool":"pay","args":{"amount":77},"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":4,"seq":24,"at":1798183391422}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 25, 'run_0hpei1nizhc480c7bc350a247e28da44408e4229685', '{"type":"call_ended","callId":"call_a9b030a98eb0f218_4","tool":"pay","arguments":"{\"amount\":77}","args":{"amount":77},"outcome":{"status":"unknown","callId":"call_a9b030a98eb0f218_4","code":"tool_error"},"idempotencyKey":"ad50a69384107bd539ee9a88fa2b36d4","notes":["The tool threw: The connection was reset."],"ms":4,"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":4,"seq":25,"at":1798183391426}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 26, 'run_0hpei1nizhc480c7bc350a247e28da44408e4229685', '{"type":"model_replied","step":2,"model":"echo","text":"{\"error\":\"outcome_unknown\",\"message\":\"The tool failed. It may or may not have happened. Do not try it again; tell the user.\"}","calls":[],"stop":"end","usage":{"inputTokens":10,"outputTokens":1,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":11,"estimated":false},"ms":0,"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":4,"seq":26,"at":1798183391429}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 27, 'run_0hpei1nizhc480c7bc350a247e28da44408e4229685', '{"type":"run_ended","status":"ok","answer":"{\"error\":\"outcome_unknown\",\"message\":\"The tool failed. It may or may not have happened. Do not try it again; tell the user.\"}","steps":2,"validationErrors":0,"usage":{"inputTokens":20,"outputTokens":2,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":22,"estimated":false},"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":4,"seq":27,"at":1798183391430}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 28, 'run_0hpei1njnegc3875ecee1ef4b629c93b9ba669d389b', '{"type":"opened","policy":{"name":"shop","hash":"b2f5f926f8f60077af78abf85c3fc733c50ea37d7e1512d161af24c123bcb808"},"context":{"user":"u1"},"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":5,"seq":28,"at":1798183391450}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 29, 'run_0hpei1njnegc3875ecee1ef4b629c93b9ba669d389b', '{"type":"run_started","input":"pay 300","version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":5,"seq":29,"at":1798183391450}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 30, 'run_0hpei1njnegc3875ecee1ef4b629c93b9ba669d389b', '{"type":"model_replied","step":1,"model":"echo","text":"","calls":[{"callId":"call_a9b030a98eb0f218_5","name":"pay","arguments":"{\"amount\":300}"}],"stop":"end","usage":{"inputTokens":10,"outputTokens":1,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":11,"estimated":false},"ms":0,"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":5,"seq":30,"at":1798183391453}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 31, 'run_0hpei1njnegc3875ecee1ef4b629c93b9ba669d389b', '{"type":"call_ended","callId":"call_a9b030a98eb0f218_5","tool":"pay","arguments":"{\"amount\":300}","args":{"amount":300},"outcome":{"status":"held","callId":"call_a9b030a98eb0f218_5","approvalId":"approval_3a71fb58b1f94de4bb72d862910542b3","problems":[{"message":"A person approves more than 200.","rule":"large"}]},"pending":{"approvalId":"approval_3a71fb58b1f94de4bb72d862910542b3","callId":"call_a9b030a98eb0f218_5","tool":"pay","args":{"amount":300},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"300"}],"expiresAt":4951783391453},"ms":3,"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":5,"seq":31,"at":1798183391456}', NULL);
INSERT INTO checkrein.events VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 32, 'run_0hpei1njnegc3875ecee1ef4b629c93b9ba669d389b', '{"type":"run_ended","status":"held","steps":1,"validationErrors":0,"usage":{"inputTokens":10,"outputTokens":1,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":11,"estimated":false},"version":1,"conversationId":"thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f","run":5,"seq":32,"at":1798183391456}', NULL);
INSERT INTO checkrein.keys VALUES ('crk_0b8e0ba7', 'c5eec8e8311057a36c6f25b53da7d708482c94f65bb304b2a6bbea049558fd46', 'u1', 'user', 1798183389924, NULL);
INSERT INTO checkrein.keys VALUES ('crk_1bec812d', '4248b435adf8e9797e5003e41019ae4f4fe024951b6136dd0f9d7bf9ed5c062c', 'ops', 'approver', 1798183390125, NULL);
INSERT INTO checkrein.policies VALUES ('b2f5f926f8f60077af78abf85c3fc733c50ea37d7e1512d161af24c123bcb808', '"version: 1\nname: shop\napprovals: { expires: 36500d }\ntools:\n  look:\n    effect: read\n    remember: [{ as: orders, key: result.id, expires: 36500d }]\n  pay:\n    needs: { order: ''orders[\"A\"]'' }\n    rules:\n      - { id: ceiling, says: One payment is at most 500., require: args.amount <= 500 }\n      - { id: large, says: A person approves more than 200., require: args.amount <= 200, otherwise: ask }\n    limits:\n      - { id: total, says: Never above the total., sum: args.amount, per: context.user, across: all, within: 36500d, max: order.total }\n      - { id: calls, says: Four payments in a conversation., max: 4 }\n"');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"user:0"', '["user:0","look"]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:0"', '["message:0",{"role":"user","text":"look"}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:1"', '["message:1",{"role":"assistant","parts":[{"type":"call","callId":"call_a9b030a98eb0f218_1","name":"look","arguments":"{}"}]}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"head"', '["head",{"context":{"user":"u1"},"seq":32}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:13"', '["message:13",{"role":"assistant","parts":[{"type":"call","callId":"call_a9b030a98eb0f218_4","name":"pay","arguments":"{\"amount\":77}"}]}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"fact:orders:A"', '["fact:orders:A",{"value":{"id":"A","total":600},"expiresAt":4951783391234}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"user:2"', '["user:2","pay 9000"]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:2"', '["message:2",{"role":"tool","results":[{"callId":"call_a9b030a98eb0f218_1","name":"look","text":"{\"id\":\"A\",\"total\":600}","isError":false}]}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:8"', '["message:8",{"role":"user","text":"pay 9000"}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:3"', '["message:3",{"role":"assistant","parts":[{"type":"text","text":"{\"id\":\"A\",\"total\":600}"}]}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"counter:[\"shop\",\"calls\",\"conversation\"]"', '["counter:[\"shop\",\"calls\",\"conversation\"]",{"total":"2","entries":[]}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"user:1"', '["user:1","pay 100"]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:4"', '["message:4",{"role":"user","text":"pay 100"}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:9"', '["message:9",{"role":"assistant","parts":[{"type":"call","callId":"call_a9b030a98eb0f218_3","name":"pay","arguments":"{\"amount\":9000}"}]}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:5"', '["message:5",{"role":"assistant","parts":[{"type":"call","callId":"call_a9b030a98eb0f218_2","name":"pay","arguments":"{\"amount\":100}"}]}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:10"', '["message:10",{"role":"tool","results":[{"callId":"call_a9b030a98eb0f218_3","name":"pay","text":"{\"error\":\"policy\",\"message\":\"The call did not run.\",\"problems\":[{\"message\":\"One payment is at most 500.\",\"rule\":\"ceiling\"}]}","isError":true}]}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"user:4"', '["user:4","pay 300"]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:11"', '["message:11",{"role":"assistant","parts":[{"type":"text","text":"{\"error\":\"policy\",\"message\":\"The call did not run.\",\"problems\":[{\"message\":\"One payment is at most 500.\",\"rule\":\"ceiling\"}]}"}]}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:6"', '["message:6",{"role":"tool","results":[{"callId":"call_a9b030a98eb0f218_2","name":"pay","text":"{\"paid\":100}","isError":false}]}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"doubt:call_a9b030a98eb0f218_4"', '["doubt:call_a9b030a98eb0f218_4",{"callId":"call_a9b030a98eb0f218_4","tool":"pay","args":{"amount":77},"code":"tool_error","idempotencyKey":"ad50a69384107bd539ee9a88fa2b36d4","at":1798183391422,"arguments":"{\"amount\":77}","identities":["pay {\"amount\":77}"],"sums":{"at":1798183391422,"runNumber":4,"run":[],"conversation":[],"all":[{"key":"[\"shop\",\"total\",\"all\",\"u1\"]","amount":77,"max":600,"withinMs":3153600000000,"enforce":true}]},"unfinished":false,"forLoop":true}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:7"', '["message:7",{"role":"assistant","parts":[{"type":"text","text":"{\"paid\":100}"}]}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:17"', '["message:17",{"role":"assistant","parts":[{"type":"call","callId":"call_a9b030a98eb0f218_5","name":"pay","arguments":"{\"amount\":300}"}]}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:14"', '["message:14",{"role":"tool","results":[{"callId":"call_a9b030a98eb0f218_4","name":"pay","text":"{\"error\":\"outcome_unknown\",\"message\":\"The tool failed. It may or may not have happened. Do not try it again; tell the user.\"}","isError":true}]}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"user:3"', '["user:3","pay 77"]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:12"', '["message:12",{"role":"user","text":"pay 77"}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"loop:progress"', '["loop:progress",{"run":5,"steps":1,"validationErrors":0,"unusable":0,"rateLimited":0,"blockedAnswers":0,"activeMs":6,"usage":{"inputTokens":10,"outputTokens":1,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":11,"estimated":false},"known":{"model":"echo","messages":18,"tokens":11}}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:15"', '["message:15",{"role":"assistant","parts":[{"type":"text","text":"{\"error\":\"outcome_unknown\",\"message\":\"The tool failed. It may or may not have happened. Do not try it again; tell the user.\"}"}]}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"message:16"', '["message:16",{"role":"user","text":"pay 300"}]');
INSERT INTO checkrein.records VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', '"held:approval_3a71fb58b1f94de4bb72d862910542b3"', '["held:approval_3a71fb58b1f94de4bb72d862910542b3",{"approvalId":"approval_3a71fb58b1f94de4bb72d862910542b3","callId":"call_a9b030a98eb0f218_5","tool":"pay","args":{"amount":300},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"300"}],"expiresAt":4951783391453,"arguments":"{\"amount\":300}","plain":true,"shown":["large: A person approves more than 200."],"forLoop":true}]');
INSERT INTO checkrein.reviews VALUES ('unk_1346a5a183960a63a9e66a68', 'write', 'at_0hpei1njaa819580ad1953f48b4a5043cb940b39cc3', 'thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 'run_0hpei1nizhc480c7bc350a247e28da44408e4229685', 'shop', 'u1', '"call_a9b030a98eb0f218_4"', '{"callId":"call_a9b030a98eb0f218_4","tool":"pay","args":{"amount":77},"code":"tool_error","idempotencyKey":"ad50a69384107bd539ee9a88fa2b36d4"}', 'pending', NULL, 0, NULL, 1798183391426, NULL);
INSERT INTO checkrein.reviews VALUES ('approval_3a71fb58b1f94de4bb72d862910542b3', 'approval', 'at_0hpei1njy7ccf783eb97a504ea4857b31a04c09ae7f', 'thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 'run_0hpei1njnegc3875ecee1ef4b629c93b9ba669d389b', 'shop', 'u1', '"call_a9b030a98eb0f218_5"', '{"approvalId":"approval_3a71fb58b1f94de4bb72d862910542b3","callId":"call_a9b030a98eb0f218_5","tool":"pay","args":{"amount":300},"problems":[{"message":"A person approves more than 200.","rule":"large"}],"seen":[{"expression":"args.amount","value":"300"}],"expiresAt":4951783391453}', 'pending', NULL, 0, NULL, 1798183391456, 4951783391453);
INSERT INTO checkrein.run_rules VALUES ('"ceiling"', 'run_0hpei1ni1j4971157a93e3f4f799e75441b2778e15b');
INSERT INTO checkrein.run_rules VALUES ('"large"', 'run_0hpei1njnegc3875ecee1ef4b629c93b9ba669d389b');
INSERT INTO checkrein.runs VALUES ('run_0hpei1nelax66badf1495144623a21201c4a4d6f45c', 'thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 1, 'shop', 'u1', '"look"', 'ok', 1, '{"answer":"{\"id\":\"A\",\"total\":600}","steps":2,"validationErrors":0,"usage":{"inputTokens":20,"outputTokens":2,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":22,"estimated":false}}', '{"name":"shop","hash":"b2f5f926f8f60077af78abf85c3fc733c50ea37d7e1512d161af24c123bcb808"}', NULL, NULL, 1798183391203, 1798183391295);
INSERT INTO checkrein.runs VALUES ('run_0hpei1nh19k1a8760c89b09475b86f7df4fb2d35ef1', 'thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 2, 'shop', 'u1', '"pay 100"', 'ok', 1, '{"answer":"{\"paid\":100}","steps":2,"validationErrors":0,"usage":{"inputTokens":20,"outputTokens":2,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":22,"estimated":false}}', '{"name":"shop","hash":"b2f5f926f8f60077af78abf85c3fc733c50ea37d7e1512d161af24c123bcb808"}', NULL, NULL, 1798183391319, 1798183391354);
INSERT INTO checkrein.runs VALUES ('run_0hpei1ni1j4971157a93e3f4f799e75441b2778e15b', 'thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 3, 'shop', 'u1', '"pay 9000"', 'ok', 1, '{"answer":"{\"error\":\"policy\",\"message\":\"The call did not run.\",\"problems\":[{\"message\":\"One payment is at most 500.\",\"rule\":\"ceiling\"}]}","steps":2,"validationErrors":0,"usage":{"inputTokens":20,"outputTokens":2,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":22,"estimated":false}}', '{"name":"shop","hash":"b2f5f926f8f60077af78abf85c3fc733c50ea37d7e1512d161af24c123bcb808"}', NULL, NULL, 1798183391367, 1798183391388);
INSERT INTO checkrein.runs VALUES ('run_0hpei1nizhc480c7bc350a247e28da44408e4229685', 'thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 4, 'shop', 'u1', '"pay 77"', 'ok', 1, '{"answer":"{\"error\":\"outcome_unknown\",\"message\":\"The tool failed. It may or may not have happened. Do not try it again; tell the user.\"}","steps":2,"validationErrors":0,"usage":{"inputTokens":20,"outputTokens":2,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":22,"estimated":false}}', '{"name":"shop","hash":"b2f5f926f8f60077af78abf85c3fc733c50ea37d7e1512d161af24c123bcb808"}', NULL, NULL, 1798183391410, 1798183391430);
INSERT INTO checkrein.runs VALUES ('run_0hpei1njnegc3875ecee1ef4b629c93b9ba669d389b', 'thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', 5, 'shop', 'u1', '"pay 300"', 'held', 1, '{"steps":1,"validationErrors":0,"usage":{"inputTokens":10,"outputTokens":1,"cacheReadTokens":0,"cacheWriteTokens":0,"totalTokens":11,"estimated":false}}', '{"name":"shop","hash":"b2f5f926f8f60077af78abf85c3fc733c50ea37d7e1512d161af24c123bcb808"}', NULL, NULL, 1798183391441, NULL);
INSERT INTO checkrein.tallies VALUES ('calls', 'shop', 0, 'ok', 2);
INSERT INTO checkrein.tallies VALUES ('calls', 'shop', 0, 'denied', 1);
INSERT INTO checkrein.tallies VALUES ('denied', 'shop', 1798182000000, '"ceiling"', 1);
INSERT INTO checkrein.tallies VALUES ('calls', 'shop', 0, 'unknown', 1);
INSERT INTO checkrein.tallies VALUES ('runs', 'shop', 0, 'ok', 4);
INSERT INTO checkrein.tallies VALUES ('calls', 'shop', 0, 'held', 1);
INSERT INTO checkrein.tallies VALUES ('held', 'shop', 1798182000000, '"large"', 1);
INSERT INTO checkrein.tallies VALUES ('spend', '', 1798156800000, 'tokens', 99);
INSERT INTO checkrein.tallies VALUES ('spend', 'u1', 1798156800000, 'tokens', 99);
INSERT INTO checkrein.threads VALUES ('thr_0hpei1nelaw6fedbfa7b86142958b79222365d7c68f', NULL, 'shop', 'u1', 5, 24, NULL, 0, NULL, NULL, 1798183391203, 1798183391457);
INSERT INTO checkrein.versions VALUES ('ledger', 1);
INSERT INTO checkrein.versions VALUES ('service', 1);
SELECT pg_catalog.setval('checkrein.entries_id_seq', 12, true);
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
