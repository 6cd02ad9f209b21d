import io
import json
import os
import threading
from datetime import UTC, datetime
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinagate.errors import RetinagateError, UsageError
from retinagate.storage import passphrase
from retinagate.storage.backup import Backup, write_backup
from retinagate.storage.errors import UnreadableFile
from retinagate.storage.passphrase import read_frames, write_frames
from retinagate.storage.sealing import encode, pack, unpack
from retinagate.storage.store import Store
from tests.storage.helpers import KEY, enrol

PHRASE = "café by the door"
NEW_KEY = os.urandom(32)
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "150"))


def backed_up(store):
    file = io.BytesIO()
    write_backup(store, file, PHRASE, "front-door")
    return file.getvalue()


def restore(content, folder, phrase=PHRASE):
    folder.mkdir(exist_ok=True)
    Backup(io.BytesIO(content), phrase).restore(folder, NEW_KEY, lambda store: None)
    return Store.open(folder, NEW_KEY)


def reframed(frames):
    file = io.BytesIO()
    write_frames(file, "backup", PHRASE, frames)
    return file.getvalue()


def test_a_backup_comes_up_under_another_key(store, tmp_path):
    people = [enrol(store, f"Person {number}", 20_000) for number in range(150)]
    store.people.set_enabled(people[0].id, False)
    store.people.change(people[1].id, valid_until=datetime(2001, 1, 1, tzinfo=UTC))
    store.set_lockdown(True)
    content = backed_up(store)
    assert b"Person" not in content and people[0].id.encode() not in content
    summary = Backup(io.BytesIO(content), PHRASE).summary
    assert (summary.people, set(summary.admits)) == (150, {person.name for person in people[2:]})
    with restore(content, tmp_path / "new", "cafe\u0301 by the door ") as new:
        assert new.people.all() == store.people.all() and new.lockdown
        assert all(new.people.captures(each.id) == store.people.captures(each.id) for each in people)
        assert new.audit.verify().records == store.audit.verify().records + 1


def test_a_backup_is_one_moment_of_a_changing_store(store, tmp_path):
    done = threading.Event()

    def churn():
        while not done.is_set():
            store.people.remove(enrol(store, "Passer-by").id)

    for number in range(50):
        enrol(store, f"Person {number}")
    thread = threading.Thread(target=churn)
    thread.start()
    try:
        content = backed_up(store)
    finally:
        done.set()
        thread.join()
    with restore(content, tmp_path / "new") as new:
        assert new.people.check() == set() and new.audit.verify().intact


def test_refusals_name_their_cause_and_keep_the_store_that_is_there(store, state):
    enrol(store, "Ann")
    content = backed_up(store)
    enrol(store, "Bob")
    store.close()
    summary = vars(Backup(io.BytesIO(content), PHRASE).summary)
    newer = content.replace(b"backup\n\x01", b"backup\n\x02", 1)
    for bad, phrase, cause in [
        (content, "another phrase", "passphrase is wrong"),
        (b"", PHRASE, "not a retinagate backup"),
        (content[:-32], PHRASE, "cut short"),
        (content + b"\n", PHRASE, "follows its end"),
        (reframed([pack([encode(summary | {"admits": 7}), KEY])]), PHRASE, "damaged"),
        (newer, PHRASE, "newer version"),
        (reframed([pack([encode({"store_format": 99}), KEY])]), PHRASE, "newer version"),
    ]:
        with pytest.raises(UnreadableFile, match=cause):
            restore(bad, state, phrase)
    assert list(state.iterdir()) == [state / "store.db"]
    with Store.open(state, KEY) as untouched:
        assert len(untouched.people) == 2


def test_a_short_passphrase_is_refused(store):
    with pytest.raises(UsageError, match="at least 8"):
        write_backup(store, io.BytesIO(), "1234", "front-door")


@pytest.fixture(scope="module")
def small_backup(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # One salt, and each derived key remembered: scrypt would otherwise be all that is tested.
        patch.setattr(passphrase, "_sealer", cache(passphrase._sealer))
        patch.setattr(passphrase, "_SALT_BYTES", 0)
        with Store.create(tmp_path_factory.mktemp("state"), KEY) as store:
            enrol(store, "Ann", 50)
            content = backed_up(store)
        yield content, tmp_path_factory.mktemp("restored")


fuzz = settings(derandomize=True, deadline=None, database=None, max_examples=EXAMPLES)
splices = st.tuples(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=8))
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=5,
)


def spliced(content, splice):
    where, cut, insert = splice
    start = int(where * len(content))
    return content[:start] + insert + content[start + cut :]


@fuzz
@given(splices)
def test_any_change_to_the_file_is_refused(small_backup, splice):
    content, folder = small_backup
    if (changed := spliced(content, splice)) != content:
        with pytest.raises(UnreadableFile):
            restore(changed, folder)


@fuzz
@given(st.integers(0, 7), splices | st.tuples(st.integers(0, 12), json_values))
def test_nonsense_under_the_right_passphrase_gives_an_error_or_a_working_store(small_backup, which, change):
    content, folder = small_backup
    frames = list(read_frames(io.BytesIO(content), "backup", PHRASE))
    if len(change) == 3:
        frames[which] = spliced(frames[which], change)
    else:
        head, *blobs = unpack(frames[which])
        parsed = json.loads(head)
        place = parsed if which == 0 else parsed[1][0]
        place[list(place)[change[0] % len(place)] if which == 0 else change[0] % len(place)] = change[1]
        frames[which] = pack([encode(parsed), *blobs])
    try:
        with restore(reframed(frames), folder) as store:
            assert store.people.check() or store.people.all()[0].name == "Ann"
            list(store.audit.read())
    except RetinagateError:
        pass
