import io

from retinagate.config.loading import load_config
from retinagate.daemon.restoring import restore_box
from retinagate.storage.backup import Backup
from retinagate.storage.keys import key_text
from retinagate.storage.store import Store
from tests.site.helpers import PHRASE
from tests.storage.helpers import KEY, enrol


def test_restore_lists_only_those_whom_the_door_will_admit(station, front, make_box):
    enrol(station.store, "Elsewhere", doors=frozenset({"lab"}))
    enrol(station.store, "Gone")
    front.wait_to_admit("Ann", "Bob", "Gone")
    station.wait_for_doors()
    backup = Backup(io.BytesIO(front.backup()), PHRASE)
    station.set_enabled(station.people.require("Bob"), False)
    station.people.remove(station.people.require("Gone"))
    front.wait_to_admit("Ann")
    front.stop()
    front.store.close()
    box, listed = make_box("front", init=False), []
    box.key_file.write_bytes(key_text(KEY))
    config = load_config(box.config).model_copy(update={"state_dir": front.state_dir})
    restore_box(config, backup, lambda _, names: listed.extend(names), replace=True)
    front.store = Store.open(front.state_dir, KEY)
    assert listed == ["Ann"]
