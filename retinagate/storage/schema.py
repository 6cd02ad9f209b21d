"""The tables of the store. Each ends in its one binary column, which backups rely on."""

# The first release refuses format 2, which comes with the first number, badge, group, holiday or operator.
FIRST_FORMAT, FORMAT = 1, 2
APPLICATION_ID = int.from_bytes(b"RGte")

TABLES = {
    "keys": "id INTEGER PRIMARY KEY, sealed BLOB NOT NULL",
    "root": "copy INTEGER PRIMARY KEY, sealed BLOB NOT NULL",
    "documents": "name TEXT PRIMARY KEY, sealed BLOB NOT NULL",
    "people": "id TEXT PRIMARY KEY, sealed BLOB NOT NULL",
    "templates": "id INTEGER PRIMARY KEY, person_id TEXT NOT NULL, sealed BLOB NOT NULL",
    # Apart from the templates, so that a start reads a sixth of the file.
    "codes": "id INTEGER PRIMARY KEY, person_id TEXT NOT NULL, sealed BLOB NOT NULL",
    "seen": "id INTEGER PRIMARY KEY, permanent INTEGER NOT NULL, digest BLOB NOT NULL UNIQUE",
    "audit": """
        sequence INTEGER PRIMARY KEY, time TEXT NOT NULL, running_time INTEGER NOT NULL,
        count INTEGER NOT NULL, kind TEXT NOT NULL, outcome TEXT, reason TEXT, person_id TEXT,
        actor TEXT, detail TEXT, id TEXT, link BLOB NOT NULL""",
    "collected": """
        door TEXT NOT NULL, number INTEGER NOT NULL, sequence INTEGER NOT NULL, time TEXT NOT NULL,
        running_time INTEGER NOT NULL, count INTEGER NOT NULL, kind TEXT NOT NULL, outcome TEXT, reason TEXT,
        person_id TEXT, actor TEXT, detail TEXT, id TEXT, link TEXT NOT NULL, mac BLOB NOT NULL""",
}

# A store of the first release gets these when it is opened. That release passes over them.
ADDITIONS = (
    f"CREATE TABLE IF NOT EXISTS collected ({TABLES['collected']}) STRICT",
    "CREATE UNIQUE INDEX IF NOT EXISTS collected_by_door ON collected (door, number)",
    "CREATE INDEX IF NOT EXISTS collected_by_person ON collected (person_id, time)"
    " WHERE person_id IS NOT NULL",
    # With all that a search filters by, so that it reads only the rows that it returns.
    "CREATE INDEX IF NOT EXISTS collected_by_time ON collected (time, door, number, kind, outcome, sequence)",
    "CREATE INDEX IF NOT EXISTS audit_by_time ON audit (time, sequence, kind, outcome)",
)

STATEMENTS = (
    *(f"CREATE TABLE {name} ({columns}) STRICT" for name, columns in TABLES.items()),
    "CREATE INDEX templates_by_person ON templates (person_id)",
    "CREATE INDEX codes_by_person ON codes (person_id)",
    "CREATE INDEX audit_by_person ON audit (person_id) WHERE person_id IS NOT NULL",
    *ADDITIONS,
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FIRST_FORMAT}",
)
