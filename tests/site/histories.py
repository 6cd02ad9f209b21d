"""Random histories of a site on real stores, judged by the real policy. The test itself is the broker.

The model knows nothing of ids or joins. It notes which changes each box has been told of, and which
changes each change had seen.
"""

import random
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import hypothesis
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from retinagate.site import administration, replica
from retinagate.site.follower.lists import HeldLists
from retinagate.site.state import UNVOUCHED, load_role
from retinagate.site.station.merging import adopt, contents_of
from retinagate.site.wire.roster import Roster
from retinagate.storage import passphrase
from tests.site.helpers import Member
from tests.storage.helpers import enrol

NAMES = ("Ann", "Bob", "Cleo", "Dan", "Eve", "Fay")
KINDS = (*("disable", "limit", "touch", "enable", "unlimit") * 2, "remove")
DOORS = ("front", "back")
UNDONE_BY = {"remove": (), "disable": ("enable",), "limit": ("unlimit", "enable")}
MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None  # each change waits for the disk

boxes, doors = st.sampled_from(("station", "station", *DOORS)), st.sampled_from(DOORS)
kinds = st.sampled_from(KINDS)
names, ways_back = st.sampled_from(NAMES), st.sampled_from(["image", "replace", "bare"])
earlier = st.integers(0, 7)  # counts back from the newest


@dataclass(frozen=True, eq=False)
class Change:
    kind: str
    name: str
    seen: frozenset


def pick(items, back):
    return items[-1 - back % len(items)]


class Histories(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory(dir=MEMORY)
        self.boxes = {name: Member(Path(self.folder.name), name, 1) for name in ("station", *DOORS)}
        self.station = self.boxes["station"]
        self.ids = {name: enrol(self.station.store, name, size=10).id for name in NAMES}
        administration.create(self.station.store)
        self.knows = dict.fromkeys(self.boxes, frozenset())
        self.told = {}  # by signed list: the changes that the station knew of
        self.lists, self.records, self.forked = [], {}, False
        self.copies = {name: [] for name in self.boxes}
        for door in DOORS:
            self.boxes[door].join(self.station)
        self.heal()
        for name in self.boxes:
            self.copy(name)

    def teardown(self):
        for box in self.boxes.values():
            box.store.close()
        self.folder.cleanup()

    @rule(kind=kinds, name=names, reaches=st.sets(doors))
    def change(self, kind, name, reaches):
        people, person_id = self.station.people, self.ids[name]
        if (entry := people.entry(person_id)) is None or entry.awaiting_update:
            return
        match kind:
            case "remove":
                people.remove(person_id)
            case "disable" | "enable":
                self.station.set_enabled(person_id, kind == "enable")
            case "limit" | "unlimit":
                people.change(person_id, doors=frozenset({"vault"}) if kind == "limit" else None)
            case "touch":  # makes a new record, and lifts nothing
                people.change(person_id, account=name.lower())
        self.knows["station"] |= {Change(kind, name, self.knows["station"])}
        if reaches:
            self.publish()
        for door in sorted(reaches):
            self.deliver(door, 0, fetch=True)

    @rule()
    def publish(self):
        role = load_role(self.station.store)
        self.lists.append(roster := Roster.issue(role.authority, contents_of(self.station.store, role)))
        self.told[roster.signed] = self.knows["station"]
        for record in self.station.people.records():
            if not record.awaiting_update:
                captures = self.station.people.captures(record.person.id)
                self.records[record.version] = record, captures

    @rule(box=boxes, back=earlier, fetch=st.booleans())
    def deliver(self, box, back, fetch):
        """Any list that was ever sent, to any box."""
        self.hear(box, pick(self.lists, back), fetch)

    @rule(box=boxes)
    def copy(self, box):
        self.copies[box].append((self.boxes[box].image(), self.boxes[box].backup(), self.knows[box]))

    @rule(box=boxes, back=earlier, how=ways_back)
    def go_back(self, box, back, how):
        (image, backup, knew), member = pick(self.copies[box], back), self.boxes[box]
        self.forked = True
        if how == "image":
            member.put_back(image)
        else:
            member.restore(backup, bare=how == "bare")
            if member is self.station:
                administration.resume(member.store)
            else:
                UNVOUCHED.write(member.store, False)
                lists = self.held(box)
                lists.take(lists.held[0])  # as its daemon does first
        self.knows[box] = knew | self.knows[box] if how == "replace" else knew

    @initialize(how=ways_back, late=doors, seed=st.integers())
    def begin_with_a_fork(self, how, late, seed):
        if seed % 5:
            self.fork(how, late, seed)

    @rule(how=ways_back, late=doors, seed=st.integers())
    def fork(self, how, late, seed):
        """The steps above in the order that does most harm, which chance alone seldom finds."""
        chance = random.Random(seed)

        def change_people(*reached):
            for name in chance.choices(NAMES, k=len(NAMES)):
                self.change(chance.choice(KINDS), name, ())
            self.publish()
            for door in reached:
                self.deliver(door, 0, fetch=True)
            self.no_revocation_is_lost()

        self.copy("station")
        change_people(late)
        self.go_back("station", 0, how)
        change_people(*DOORS)
        self.heal()

    @rule(twin=doors, back=earlier)
    def clone(self, twin, back):
        """One door's disk in the other's box, which then joins under its own name."""
        (other,) = set(DOORS) - {twin}
        self.boxes[twin].put_back(pick(self.copies[other], back)[0]).join(self.station)
        self.knows[twin] = frozenset()
        assert not self.boxes[twin].admits()
        self.publish()
        self.deliver(twin, 0, fetch=True)
        UNVOUCHED.write(self.boxes[twin].store, False)

    @rule()
    def heal(self):
        for door in DOORS:
            for each in self.held(door).held:
                self.hear("station", each.roster, fetch=True)
        self.publish()
        for door in DOORS:
            self.deliver(door, 0, fetch=True)
            UNVOUCHED.write(self.boxes[door].store, False)
            assert [each.contents.fingerprint for each in self.held(door).held] == [self.fingerprint()]
            assert self.boxes[door].admits() == self.station.admits()

    @invariant()
    def no_revocation_is_lost(self):
        for box, member in self.boxes.items():
            assert not member.admits() & self.revoked(self.knows[box]), box

    @invariant()
    def without_a_fork_nobody_else_is_refused(self):
        if not self.forked:
            strict = UNDONE_BY | {"limit": ("unlimit",)}
            assert self.station.admits() == set(NAMES) - self.revoked(self.knows["station"], strict)

    def revoked(self, known, undone_by=UNDONE_BY):
        """An `enable` undoes a limit too, where it settles a conflict between two records."""
        return {
            change.name
            for change in known
            if change.kind in undone_by
            and not any(
                later.name == change.name and later.kind in undone_by[change.kind] and change in later.seen
                for later in known
            )
        }

    def held(self, door):
        return HeldLists(self.boxes[door].store, load_role(self.boxes[door].store))

    def fingerprint(self):
        return contents_of(self.station.store, load_role(self.station.store)).fingerprint

    def hear(self, box, roster, fetch):
        store = self.boxes[box].store
        if box == "station":
            adopt(store, roster)
            people = {each: (e.version, e.enabled) for each, e in store.people.entries().items()}
        else:
            lists = self.held(box)
            lists.take(lists.open(roster))
            people = lists.people
        self.knows[box] |= self.told[roster.signed]
        for person_id, standing in people.items() if fetch else ():
            entry = store.people.entry(person_id)
            if (entry is None or entry.awaiting_update) and standing[0] in self.records:
                record, captures = self.records[standing[0]]
                assert replica.receive(store, replace(record, signature="signed"), captures, standing)


def run(histories, steps, seed, *, shrink=True):
    phases = [hypothesis.Phase.generate, *([hypothesis.Phase.shrink] if shrink else [])]
    settings = hypothesis.settings(
        max_examples=histories,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        phases=phases,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    with ExitStack() as patches:
        # One salt, and its key remembered: scrypt would otherwise be all that is tested.
        patches.enter_context(patch.object(passphrase, "_sealer", cache(passphrase._sealer)))
        patches.enter_context(patch.object(passphrase, "_SALT_BYTES", 0))
        run_state_machine_as_test(hypothesis.seed(seed)(Histories), settings=settings)
