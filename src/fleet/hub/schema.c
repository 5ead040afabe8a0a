#include "fleet/hub/schema.h"

#include "base/memory.h"

static const char first_tables[] =
    "CREATE TABLE settings (key TEXT PRIMARY KEY, value) WITHOUT ROWID;"

    // People's tokens, agents' and those that enrol. The columns from `last_seen` on are an agent's.
    "CREATE TABLE tokens (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, role TEXT NOT NULL,"
    "  is_person INTEGER NOT NULL, hash TEXT NOT NULL UNIQUE, created INTEGER NOT NULL, revoked INTEGER,"
    "  enrolled_by INTEGER REFERENCES tokens ON DELETE CASCADE,"
    "  last_seen INTEGER, version TEXT, labels TEXT, process_hash TEXT, last_profile INTEGER, last_error TEXT,"
    "  UNIQUE (is_person, name));"
    "CREATE TABLE sessions (hash TEXT PRIMARY KEY, token INTEGER NOT NULL REFERENCES tokens ON DELETE CASCADE,"
    "  expires INTEGER NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE audit (id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL, who TEXT NOT NULL, address"
    "  TEXT,"
    "  action TEXT NOT NULL, subject TEXT);"

    "CREATE TABLE processes (agent INTEGER NOT NULL REFERENCES tokens ON DELETE CASCADE, pid INTEGER NOT NULL,"
    "  app TEXT NOT NULL, labels TEXT NOT NULL, PRIMARY KEY (agent, pid)) WITHOUT ROWID;"

    // In both, `target` is as it was typed, and `pid`, `app` and `labels` are what it means.
    "CREATE TABLE schedules (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, agent TEXT,"
    "  target TEXT NOT NULL, pid INTEGER, app TEXT, labels TEXT, duration_seconds NUMERIC NOT NULL,"
    "  profile TEXT NOT NULL, every_seconds NUMERIC NOT NULL, sample INTEGER, created INTEGER NOT NULL,"
    "  next_round INTEGER NOT NULL DEFAULT 0, last_run INTEGER, last_profile INTEGER, last_error TEXT);"
    "CREATE TABLE orders (id INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT NOT NULL, schedule TEXT,"
    "  target TEXT NOT NULL, pid INTEGER, app TEXT, labels TEXT, duration_seconds NUMERIC NOT NULL,"
    "  profile TEXT NOT NULL, created INTEGER NOT NULL, state TEXT NOT NULL DEFAULT 'waiting', result INTEGER, error"
    "  TEXT);"
    "CREATE INDEX orders_by_state ON orders (state, agent);"

    // `object` is the name in the store. `standing` says whether later profiles may be compared with it.
    "CREATE TABLE profiles (id INTEGER PRIMARY KEY AUTOINCREMENT, sha256 TEXT NOT NULL UNIQUE, object TEXT NOT NULL,"
    "  name TEXT NOT NULL, bytes INTEGER NOT NULL, kind TEXT NOT NULL, time INTEGER NOT NULL,"
    "  received INTEGER NOT NULL, duration_ms REAL, agent TEXT, schedule TEXT, order_id INTEGER, uploaded_by TEXT,"
    "  service TEXT, version TEXT, labels TEXT NOT NULL, cpu_cores REAL, alloc_bytes_per_second REAL,"
    "  gc_pause_percent REAL, standing TEXT NOT NULL, previous INTEGER, verdict TEXT, culprit TEXT, severity TEXT,"
    "  findings INTEGER NOT NULL DEFAULT 0, new_findings INTEGER NOT NULL DEFAULT 0, marked INTEGER NOT NULL DEFAULT"
    "  0);"
    "CREATE INDEX profiles_by_time ON profiles (time);"
    "CREATE INDEX profiles_by_service ON profiles (service, time, id, version, marked, cpu_cores,"
    "  alloc_bytes_per_second, gc_pause_percent);"
    "CREATE INDEX profiles_by_version ON profiles (version, time);"
    "CREATE INDEX profiles_by_schedule ON profiles (schedule, time);"
    "CREATE INDEX profiles_by_line ON profiles (schedule, service, time);"
    "CREATE INDEX profiles_by_agent ON profiles (agent, time);"
    "CREATE INDEX profiles_marked ON profiles (time, id, service) WHERE marked;"

    // JSON, apart from `profiles` so that lists read few pages. fleet/hub/shares.h describes `shares`.
    "CREATE TABLE details (profile INTEGER PRIMARY KEY REFERENCES profiles ON DELETE CASCADE, shares TEXT NOT NULL,"
    "  regressions TEXT NOT NULL, findings TEXT NOT NULL, warnings TEXT NOT NULL);"

    // Sums over `profiles`. Those without a service count under ''.
    "CREATE TABLE services (name TEXT PRIMARY KEY, profiles INTEGER NOT NULL, bytes INTEGER NOT NULL) WITHOUT ROWID;"

    // `owner` is a token, or 0 on the hub's own machine. It ends with a `profile`, or with a `refusal`.
    "CREATE TABLE uploads (id TEXT PRIMARY KEY, owner INTEGER NOT NULL, sha256 TEXT, size INTEGER NOT NULL,"
    "  object TEXT NOT NULL, name TEXT NOT NULL, labels TEXT NOT NULL, agent TEXT, schedule TEXT, order_id INTEGER,"
    "  uploaded_by TEXT, touched INTEGER NOT NULL, profile INTEGER REFERENCES profiles ON DELETE CASCADE,"
    "  refusal_status INTEGER, refusal TEXT, was_put INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;"
    "CREATE INDEX uploads_by_owner ON uploads (owner, sha256);"
    "CREATE INDEX uploads_by_profile ON uploads (profile);"
    "CREATE INDEX uploads_by_age ON uploads (touched);"

    // What is still to be removed from the store, and to be sent to the webhook.
    "CREATE TABLE discards (object TEXT PRIMARY KEY) WITHOUT ROWID;"
    "CREATE TABLE notices (profile INTEGER PRIMARY KEY REFERENCES profiles ON DELETE CASCADE);"

    "CREATE TRIGGER profile_added AFTER INSERT ON profiles BEGIN"
    "  INSERT INTO services VALUES (coalesce(new.service, ''), 1, new.bytes)"
    "    ON CONFLICT (name) DO UPDATE SET profiles = profiles + 1, bytes = bytes + new.bytes;"
    "END;"
    "CREATE TRIGGER profile_removed AFTER DELETE ON profiles BEGIN"
    "  UPDATE services SET profiles = profiles - 1, bytes = bytes - old.bytes WHERE name = coalesce(old.service, '');"
    "  DELETE FROM services WHERE name = coalesce(old.service, '') AND profiles = 0;"
    "  INSERT OR IGNORE INTO discards VALUES (old.object);"
    "END";

const char *const schema_migrations[] = {first_tables};
const int schema_version = COUNT_OF(schema_migrations);
