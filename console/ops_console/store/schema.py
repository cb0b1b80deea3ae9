"""The record's tables, as numbered migrations. A released one is never edited."""

import json
import sqlite3
from pathlib import Path

from ops_console.store.charge_columns import checksum_of
from ops_console.store.errors import BadRecord, unusable

MIGRATIONS = (
    """
    CREATE TABLE events (
        position INTEGER PRIMARY KEY,
        at REAL NOT NULL,
        watch REAL NOT NULL,
        subject TEXT NOT NULL,
        source TEXT NOT NULL,
        place INTEGER NOT NULL,
        type TEXT NOT NULL,
        run TEXT,
        body BLOB NOT NULL
    );
    CREATE INDEX events_by_run ON events (run) WHERE run IS NOT NULL;

    CREATE TABLE rows (
        kind TEXT NOT NULL,
        id TEXT NOT NULL,
        resident INTEGER NOT NULL,
        state TEXT NOT NULL,
        parent TEXT NOT NULL,
        at REAL NOT NULL,
        data TEXT NOT NULL,
        UNIQUE (kind, id)
    );
    CREATE INDEX rows_resident ON rows (kind, at) WHERE resident;
    CREATE INDEX rows_by_time ON rows (kind, at);
    CREATE INDEX rows_by_state ON rows (kind, state, at) WHERE state != '';
    CREATE INDEX rows_by_parent ON rows (kind, parent, at) WHERE parent != '';

    CREATE TABLE pulses (
        first_at REAL NOT NULL,
        last_at REAL NOT NULL,
        first_watch REAL NOT NULL,
        last_watch REAL NOT NULL,
        count INTEGER NOT NULL,
        subject TEXT NOT NULL,
        type TEXT NOT NULL,
        body BLOB NOT NULL
    );
    CREATE INDEX pulses_by_time ON pulses (first_at);

    CREATE TABLE pruned (what TEXT PRIMARY KEY, through INTEGER NOT NULL);

    CREATE TABLE cursor (
        position INTEGER NOT NULL,
        now REAL NOT NULL,
        watch REAL NOT NULL,
        heard REAL NOT NULL,
        sequence INTEGER NOT NULL,
        stamp INTEGER NOT NULL
    );
    INSERT INTO cursor VALUES (0, 0, 0, 0, 0, 0);
    """,
    # Format 1 let a sighting raise the severity of a finding that the operator had ruled out. What it was
    # at the time is the gravest sighting up to the decision, since the finding last reopened.
    """
    UPDATE rows AS finding SET data = json_set(data, '$.ruled_out_as', coalesce((
        SELECT json_extract(data, '$.severity') AS severity FROM rows
        WHERE kind = 'sighting' AND parent != '' AND parent = finding.id
            AND substr(id, 1, 12) BETWEEN printf('%012d', json_extract(finding.data, '$.waiting_since')) AND (
                SELECT substr(max(id), 1, 12) FROM rows
                WHERE kind = 'note' AND parent != '' AND parent = finding.id
                    AND json_extract(data, '$.became') = finding.state
            )
        ORDER BY instr('low medium high critical', severity) DESC
    ), json_extract(data, '$.severity')))
    WHERE kind = 'finding' AND (
        state = 'dismissed' OR state = 'withdrawn' AND json_extract(data, '$.reason') LIKE '% was upheld'
    )
    """,
    """
    CREATE TABLE charges (
        id TEXT NOT NULL,
        at REAL NOT NULL,
        run TEXT NOT NULL,
        input INTEGER NOT NULL,
        output INTEGER NOT NULL,
        cache_read INTEGER NOT NULL,
        cache_write INTEGER NOT NULL,
        usd REAL NOT NULL,
        unpriced INTEGER NOT NULL,
        presumed_usd REAL NOT NULL,
        model TEXT NOT NULL,
        models TEXT NOT NULL,
        session TEXT NOT NULL,
        after_total INTEGER NOT NULL,
        checksum INTEGER NOT NULL
    );
    INSERT INTO charges SELECT
        id,
        at,
        json_extract(data, '$.run'),
        coalesce(json_extract(data, '$.amount.tokens.input'), 0),
        coalesce(json_extract(data, '$.amount.tokens.output'), 0),
        coalesce(json_extract(data, '$.amount.tokens.cache_read'), 0),
        coalesce(json_extract(data, '$.amount.tokens.cache_write'), 0),
        exact_number(json_extract(data, '$.amount'), 'usd'),
        coalesce(json_extract(data, '$.amount.unpriced'), 0),
        exact_number(json_extract(data, '$.amount'), 'presumed_usd'),
        coalesce(json_extract(data, '$.model'), ''),
        coalesce(json_extract(data, '$.models'), ''),
        coalesce(json_extract(data, '$.session'), ''),
        coalesce(json_extract(data, '$.after_total'), 0),
        checksum_of(id)
    FROM rows WHERE kind = 'charge' ORDER BY at;
    CREATE INDEX charges_by_checksum ON charges (checksum);
    DELETE FROM rows WHERE kind = 'charge';

    CREATE TABLE charge_packs (number INTEGER PRIMARY KEY, last_at REAL NOT NULL, data BLOB NOT NULL);
    CREATE TABLE packed_charges (checksum INTEGER, pack INTEGER, PRIMARY KEY (checksum, pack)) WITHOUT ROWID;

    CREATE TABLE event_packs (
        number INTEGER PRIMARY KEY,
        first INTEGER NOT NULL,
        last INTEGER NOT NULL,
        last_at REAL NOT NULL,
        types TEXT NOT NULL,
        data BLOB NOT NULL
    );
    CREATE INDEX event_packs_by_position ON event_packs (last, first);
    CREATE TABLE packed_runs (run TEXT, pack INTEGER, PRIMARY KEY (run, pack)) WITHOUT ROWID
    """,
)
PACKS_SINCE = 3  # And `charges`. Commands also read a record that no service has migrated yet.


def open_read_only(path: Path) -> sqlite3.Connection:
    """Also on a disk that is full or read-only, where SQLite cannot make the files of its write-ahead log."""
    uri = f"{path.absolute().as_uri()}?mode=ro"
    connection = sqlite3.connect(uri, uri=True, timeout=30, check_same_thread=False)
    try:
        connection.execute("PRAGMA schema_version")
    except sqlite3.DatabaseError:
        log = Path(f"{path}-wal")
        if not (log.exists() and log.stat().st_size):  # Then nobody writes, and the file itself has it all.
            connection.close()
            return sqlite3.connect(f"{uri}&immutable=1", uri=True, check_same_thread=False)
    return connection


def version_of(connection: sqlite3.Connection, path: Path | str) -> int:
    """How many migrations the file has had. Raises BadRecord if it is unreadable or too new."""
    try:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
    except sqlite3.DatabaseError as error:
        raise unusable(path, error) from error
    if version > len(MIGRATIONS):
        raise BadRecord(
            f"{path} was written by a newer ops-console (format {version}; this one reads up to "
            f"{len(MIGRATIONS)}): upgrade ops-console"
        )
    return int(version)


def migrate(connection: sqlite3.Connection, path: Path | str) -> None:
    version = version_of(connection, path)
    # SQLite's own reading of a decimal can be off in the last bit.
    connection.create_function("exact_number", 2, lambda data, name: json.loads(data).get(name, 0))
    connection.create_function("checksum_of", 1, checksum_of)
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT;")
