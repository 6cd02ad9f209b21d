"""SIGKILL at random moments of enrolment, removal, rotation and deciding. `make soak` runs it in bulk."""

import random
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from retinagate.errors import RetinagateError
from retinagate.storage.errors import WrongKey
from retinagate.storage.keys import read_key
from retinagate.storage.store import Store
from tests.faults.trail import audit_trail
from tests.support.box import RETINAGATE
from tests.support.waiting import DEADLINE

RESIDENT, VISITOR = 0, 1  # eyes


class KillTrial:
    """Each step returns whether its work was acknowledged before the kill."""

    def __init__(self, box, subscriber, seed=0):
        self.box, self.subscriber, self.random = box, subscriber, random.Random(seed)
        box.enroll("resident", RESIDENT)
        self.window = {"enrolment": 0.25, "removal": 0.01, "rotation": 0.02, "deciding": 0.12}  # s

    def run(self, rounds):
        """Returns how many kills of each kind came before and after the acknowledgement."""
        steps, counts = (self.enrolment, self.removal, self.rotation, self.deciding), Counter()
        for number in range(rounds):
            step = steps[number % len(steps)]
            acknowledged = step()
            counts[step.__name__, "after" if acknowledged else "before"] += 1
            # On any machine, this settles where about a third of the kills come after the work.
            self.window[step.__name__] *= 0.75 if acknowledged else 1.15
            self._check()
        return counts

    def enrolment(self):
        if self._visitor():
            self._removal(None)()
        acknowledged = self._kill_during("enrolment", self._enrolment)
        assert self._visitor() or not acknowledged, "an acknowledged enrolment was lost"
        return acknowledged

    def removal(self):
        if not self._visitor():
            self.box.enroll("visitor", VISITOR)
        acknowledged = self._kill_during("removal", self._removal)
        assert not (self._visitor() and acknowledged), "an acknowledged removal was undone"
        return acknowledged

    def deciding(self):
        return self._kill_during("deciding", self._attempt)

    def rotation(self):
        """Kills the command, the daemon or both, once the command has begun its new key file."""
        old, drafts = read_key(self.box.key_file), set(self.box.folder.glob(".*.part"))
        command = [*RETINAGATE, "--config", self.box.config, "key", "rotate", "--yes"]
        rotating = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        while rotating.poll() is None and set(self.box.folder.glob(".*.part")) == drafts:
            if read_key(self.box.key_file) != old:
                break
            time.sleep(0.0005)
        time.sleep(self.random.uniform(0, self.window["rotation"]))
        for victim in self.random.choice([[rotating], [self.box], [rotating, self.box]]):
            victim.kill()
        acknowledged = b"no longer" in rotating.communicate(timeout=DEADLINE)[0]
        self.box.kill()
        if acknowledged:
            with pytest.raises(WrongKey):
                Store.open(self.box.state_dir, old)
        self.box.start().wait_online()
        return acknowledged

    def _enrolment(self, opened):
        files = [opened.enter_context(self.box.picture(VISITOR).open("rb")) for _ in range(2)]
        return lambda: self.box.call("eyes.enroll", files, name="visitor", consent=True, labels=["a", "b"])

    def _removal(self, _):
        return lambda: self.box.call("users.remove", name="visitor")

    def _attempt(self, _):
        picture = self.box.picture(RESIDENT)
        return lambda: self.box.present(picture)

    def _kill_during(self, name, prepare):
        with ExitStack() as files, ThreadPoolExecutor(1) as pool:
            outcome = pool.submit(prepare(files))
            time.sleep(self.random.uniform(0, self.window[name]))
            self.box.kill()
            error = outcome.exception()
        assert error is None or isinstance(error, RetinagateError), error
        for picture in self.box.spool.glob("*.jpg"):
            picture.unlink()
        self.box.start().wait_online()
        return error is None

    def _visitor(self):
        return next((each for each in self.box.call("users.everyone") if each["name"] == "visitor"), None)

    def _check(self):
        visitor = self._visitor()
        assert visitor is None or visitor["templates"] == 2, "half an enrolment"
        assert self.box.present(VISITOR)["outcome"] == ("granted" if visitor else "denied")
        assert self.box.present(RESIDENT)["outcome"] == "granted"
        assert self.box.call("log.verify")["intact"]
        published = [decision["id"] for decision in self.subscriber.json("decision")]
        assert len(published) == len(set(published)), "a decision was sent twice"
        assert set(published) <= {record.get("id") for record in audit_trail(self.box)}, (
            "a decision is not audited"
        )
