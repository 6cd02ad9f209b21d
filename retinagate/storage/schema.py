"""The tables of the store. Each ends in its one binary column, which backups rely on."""

# A store takes format 2 with its first number, badge, group or holiday, which the first release refuses.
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
}

STATEMENTS = (
    *(f"CREATE TABLE {name} ({columns}) STRICT" for name, columns in TABLES.items()),
    "CREATE INDEX templates_by_person ON templates (person_id)",
    "CREATE INDEX codes_by_person ON codes (person_id)",
    "CREATE INDEX audit_by_person ON audit (person_id) WHERE person_id IS NOT NULL",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FIRST_FORMAT}",
)
