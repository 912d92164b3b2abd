export const VERSION = 2;

// Times are milliseconds since 1970. Text from users, models and tools is stored as JSON in `text` columns, since
// PostgreSQL's `text` and `jsonb` both refuse NUL. `BYTEWISE` is text that sorts the same under any locale.
// `BY_KEY` has SQLite keep small rows in their key's index, which is one page less for each commit to write.
// Of two indexes that fit a query equally well SQLite takes the later, so the more selective comes last.

/** What every host stores. */
const LEDGER = `
  CREATE TABLE checkrein.conversations (
    id BYTEWISE PRIMARY KEY, ordinal BYTEWISE NOT NULL, host BYTEWISE NOT NULL DEFAULT '', agent BYTEWISE NOT NULL DEFAULT '',
    user_name BYTEWISE NOT NULL DEFAULT '', policy text, revision bigint NOT NULL DEFAULT 0, hash text NOT NULL DEFAULT '',
    denials integer NOT NULL DEFAULT 0, reviews integer NOT NULL DEFAULT 0, due_at bigint,
    created_at bigint NOT NULL, updated_at bigint NOT NULL, deleted_at bigint) BY_KEY;
  CREATE INDEX checkrein_conversations_by_age ON checkrein.conversations (ordinal);
  CREATE INDEX checkrein_conversations_by_host ON checkrein.conversations (host, agent, ordinal);
  CREATE INDEX checkrein_conversations_by_denial ON checkrein.conversations (ordinal) WHERE denials > 0;
  CREATE INDEX checkrein_conversations_by_user ON checkrein.conversations (user_name, ordinal);
  CREATE INDEX checkrein_conversations_by_deadline ON checkrein.conversations (due_at) WHERE due_at IS NOT NULL;

  CREATE TABLE checkrein.records (
    conversation_id BYTEWISE NOT NULL, section BYTEWISE NOT NULL, name BYTEWISE NOT NULL, long_name text, body text NOT NULL,
    PRIMARY KEY (conversation_id, section, name));
  CREATE TABLE checkrein.events (
    conversation_id BYTEWISE NOT NULL, seq bigint NOT NULL, run_id BYTEWISE, answer_tool text, body text NOT NULL,
    hash text NOT NULL, PRIMARY KEY (conversation_id, seq));

  CREATE TABLE checkrein.reviews (
    id BYTEWISE PRIMARY KEY, kind BYTEWISE NOT NULL, ordinal BYTEWISE NOT NULL, conversation_id BYTEWISE NOT NULL, run_id BYTEWISE,
    host BYTEWISE NOT NULL, agent BYTEWISE NOT NULL, user_name BYTEWISE NOT NULL, call_key BYTEWISE NOT NULL, detail text NOT NULL,
    status BYTEWISE NOT NULL, decision text, outcome text, created_at bigint NOT NULL, expires_at bigint);
  CREATE INDEX checkrein_reviews_by_age ON checkrein.reviews (kind, ordinal);
  CREATE INDEX checkrein_reviews_by_status ON checkrein.reviews (kind, status, ordinal);
  CREATE INDEX checkrein_reviews_by_run ON checkrein.reviews (kind, run_id, ordinal);
  CREATE INDEX checkrein_reviews_by_call ON checkrein.reviews (conversation_id, call_key, kind);
  CREATE TABLE checkrein.notices (
    review_id BYTEWISE NOT NULL, type BYTEWISE NOT NULL, due_at bigint NOT NULL, attempts integer NOT NULL DEFAULT 0,
    delivered text NOT NULL DEFAULT '', PRIMARY KEY (review_id, type));
  CREATE INDEX checkrein_notices_by_time ON checkrein.notices (due_at);

  CREATE TABLE checkrein.counters (
    id BYTEWISE PRIMARY KEY, name BYTEWISE NOT NULL, total text NOT NULL, max double precision,
    within_ms double precision, oldest double precision, updated_at double precision);
  CREATE TABLE checkrein.entries (id SERIAL, counter_id BYTEWISE NOT NULL, at double precision NOT NULL, amount text NOT NULL);
  CREATE INDEX checkrein_entries_by_time ON checkrein.entries (counter_id, at);
  CREATE TABLE checkrein.claims (id BYTEWISE PRIMARY KEY, until double precision);
  CREATE TABLE checkrein.pauses (id BYTEWISE PRIMARY KEY, detail text NOT NULL);

  CREATE TABLE checkrein.policies (hash BYTEWISE PRIMARY KEY, source text NOT NULL);
  CREATE TABLE checkrein.tallies (
    kind BYTEWISE NOT NULL, host BYTEWISE NOT NULL, subject BYTEWISE NOT NULL, at bigint NOT NULL, name BYTEWISE NOT NULL,
    amount double precision NOT NULL, PRIMARY KEY (kind, host, subject, at, name)) BY_KEY;
  CREATE TABLE checkrein.run_rules (rule BYTEWISE NOT NULL, run_id BYTEWISE NOT NULL, PRIMARY KEY (rule, run_id));
  CREATE INDEX checkrein_run_rules_by_run ON checkrein.run_rules (run_id);`;

/** What the HTTP service adds. A thread has the id of its conversation. */
const SERVICE = `
  CREATE TABLE checkrein.keys (
    id BYTEWISE PRIMARY KEY, hash BYTEWISE NOT NULL UNIQUE, user_name BYTEWISE NOT NULL, role text NOT NULL,
    created_at bigint NOT NULL, revoked_at bigint);
  CREATE TABLE checkrein.sign_ins (hash BYTEWISE PRIMARY KEY, expires_at bigint NOT NULL);

  CREATE TABLE checkrein.threads (
    id BYTEWISE PRIMARY KEY, agent BYTEWISE NOT NULL, user_name BYTEWISE NOT NULL,
    turns integer NOT NULL DEFAULT 0, revision bigint NOT NULL DEFAULT 0,
    job_id text, wanted integer NOT NULL DEFAULT 0, cancelled_run text, cancelled_by text,
    tries integer NOT NULL DEFAULT 0, abandoned integer NOT NULL DEFAULT 0,
    created_at bigint NOT NULL, updated_at bigint NOT NULL);
  CREATE INDEX checkrein_threads_by_user ON checkrein.threads (user_name, id);

  CREATE TABLE checkrein.runs (
    id BYTEWISE PRIMARY KEY, thread_id BYTEWISE NOT NULL, turn integer NOT NULL, agent BYTEWISE NOT NULL, user_name BYTEWISE NOT NULL,
    query text NOT NULL, status BYTEWISE NOT NULL, started integer NOT NULL DEFAULT 0, result text,
    policy text, request_key BYTEWISE, request_hash text, created_at bigint NOT NULL, ended_at bigint,
    stopped_by text, caps text, reserved_tokens double precision, reserved_cost double precision);
  CREATE INDEX checkrein_runs_by_agent ON checkrein.runs (agent, id);
  CREATE INDEX checkrein_runs_by_status ON checkrein.runs (status, id);
  CREATE INDEX checkrein_runs_by_user ON checkrein.runs (user_name, id);
  CREATE INDEX checkrein_runs_by_thread ON checkrein.runs (thread_id, id);
  CREATE UNIQUE INDEX checkrein_runs_by_request ON checkrein.runs (request_key) WHERE request_key IS NOT NULL;

  CREATE TABLE checkrein.jobs (
    id BYTEWISE PRIMARY KEY, thread_id BYTEWISE NOT NULL, agent BYTEWISE NOT NULL, attempt integer NOT NULL, due_at bigint NOT NULL);
  CREATE INDEX checkrein_jobs_by_time ON checkrein.jobs (agent, due_at);`;

/** Creates what is missing, so that an upgrade keeps the tables that have not changed. */
export const TABLES = (LEDGER + SERVICE).replace(/CREATE (UNIQUE INDEX|INDEX|TABLE)/g, "$& IF NOT EXISTS");

// Only a plain index scan marks deleted records as gone. Any other would visit each of them until the next vacuum,
// and so get slower with every call.
const BY_INDEX =
  "SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan";

/**
 * The commonest statements as functions, whose plans PostgreSQL keeps even behind a pooler.
 * `read_records` is `STABLE`, so all that it reads is of one moment. It asks for each key by itself, since a plan for
 * a list of keys may scan the whole conversation. `store_step` gives 0 if the conversation has changed or the write is paused.
 */
export const POSTGRES_FUNCTIONS = `
  CREATE OR REPLACE FUNCTION checkrein.read_records(wanted_id text, sections text[], key_sections text[], key_names text[])
  RETURNS TABLE (revision bigint, section text, name text, long_name text, body text) LANGUAGE plpgsql STABLE ${BY_INDEX} AS $$
  BEGIN
    RETURN QUERY SELECT c.revision, NULL, NULL, NULL, NULL FROM checkrein.conversations AS c WHERE id = wanted_id;
    FOR n IN 1 .. cardinality(sections) LOOP
      RETURN QUERY SELECT NULL::bigint, r.section, r.name, r.long_name, r.body FROM checkrein.records AS r
        WHERE conversation_id = wanted_id AND r.section = sections[n];
    END LOOP;
    FOR n IN 1 .. cardinality(key_names) LOOP
      RETURN QUERY SELECT NULL::bigint, r.section, r.name, r.long_name, r.body FROM checkrein.records AS r
        WHERE conversation_id = wanted_id AND r.section = key_sections[n] AND r.name = key_names[n];
    END LOOP;
  END $$;

  CREATE OR REPLACE FUNCTION checkrein.store_step(
    old_revision bigint, old_hash text, pause_ids text[],
    conversation json, deleted json, new_records json, new_events json, new_tallies json
  ) RETURNS integer LANGUAGE plpgsql ${BY_INDEX} AS $$
  DECLARE
    c checkrein.conversations := json_populate_record(NULL::checkrein.conversations, conversation);
    gone checkrein.records;
  BEGIN
    UPDATE checkrein.conversations
      SET (host, agent, user_name, policy, revision, hash, denials, due_at, updated_at, deleted_at) =
        (c.host, c.agent, c.user_name, c.policy, c.revision, c.hash, c.denials, c.due_at, c.updated_at, c.deleted_at)
      WHERE id = c.id AND revision = old_revision AND hash = old_hash
        AND NOT EXISTS (SELECT FROM checkrein.pauses WHERE id = ANY(pause_ids));
    IF NOT FOUND THEN RETURN 0; END IF;
    FOR gone IN SELECT * FROM json_populate_recordset(NULL::checkrein.records, deleted) LOOP
      DELETE FROM checkrein.records WHERE conversation_id = c.id AND section = gone.section AND name = gone.name;
    END LOOP;
    INSERT INTO checkrein.records SELECT * FROM json_populate_recordset(NULL::checkrein.records, new_records)
      ON CONFLICT (conversation_id, section, name) DO UPDATE SET body = excluded.body;
    INSERT INTO checkrein.events SELECT * FROM json_populate_recordset(NULL::checkrein.events, new_events);
    INSERT INTO checkrein.tallies AS t SELECT * FROM json_populate_recordset(NULL::checkrein.tallies, new_tallies)
      ON CONFLICT (kind, host, subject, at, name) DO UPDATE SET amount = t.amount + excluded.amount;
    RETURN 1;
  END $$`;
