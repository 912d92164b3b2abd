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
CREATE TABLE checkrein.versions (
    part text NOT NULL,
    version integer NOT NULL
);
INSERT INTO checkrein.claims VALUES ('"approval_a5e456708ef94dd6862ea870ca1f6a12"', 4952283795170);
INSERT INTO checkrein.counters VALUES ('"[\"shop\",\"total\",\"all\",\"u1\"]"', '"[\"shop\",\"total\",\"all\",\"u1\"]"', '300', 600, 3153600000000, 1798680196464, 1798680196464);
INSERT INTO checkrein.entries OVERRIDING SYSTEM VALUE VALUES (1, '"[\"shop\",\"total\",\"all\",\"u1\"]"', 1798680196464, '300');
INSERT INTO checkrein.versions VALUES ('ledger', 1);
SELECT pg_catalog.setval('checkrein.entries_id_seq', 1, true);
ALTER TABLE ONLY checkrein.claims
    ADD CONSTRAINT claims_pkey PRIMARY KEY (id);
ALTER TABLE ONLY checkrein.counters
    ADD CONSTRAINT counters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY checkrein.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY checkrein.versions
    ADD CONSTRAINT versions_pkey PRIMARY KEY (part);
CREATE INDEX checkrein_entries_by_time ON checkrein.entries USING btree (counter_id, at);
ALTER TABLE checkrein.claims ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkrein.counters ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkrein.entries ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkrein.versions ENABLE ROW LEVEL SECURITY;
