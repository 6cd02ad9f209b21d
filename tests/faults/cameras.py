"""A network camera that fails in each way while someone is in front of it. `make soak` times it."""

import time

from tests.support import eyes
from tests.support.waiting import wait_until

FAULTS = ("unplugged", "hanging", "frozen")


class CameraTrial:
    def __init__(self, box, stream, subscriber):
        self.box, self.stream, self.subscriber = box, stream, subscriber

    def outcomes(self, since=0):
        return [decision["outcome"] for decision in self.subscriber.json("decision")[since:]]

    def await_state(self, *states):
        wait_until(lambda: self.subscriber.wait_for("front-door/status")[-1]["camera"]["state"] in states)

    def admit(self):
        """Someone steps up and is let in."""
        self.await_state("ok")
        empty_from = self.stream.sent
        wait_until(lambda: self.stream.sent > empty_from + 2 * self.stream.fps)  # the last one has gone
        seen = len(self.outcomes())
        self.stream.show_eye(0)
        wait_until(lambda: "granted" in self.outcomes(seen), "a grant")

    def run(self, fault):
        """Returns the seconds until both the `fault` decision and the status were at the subscriber."""
        self.admit()
        seen, started = len(self.outcomes()), time.monotonic()
        if fault == "frozen":
            self.stream.freeze_on(eyes.capture(0))
        else:
            self.stream.unplug() if fault == "unplugged" else self.stream.hang()
        wait_until(lambda: self.outcomes(seen), "a fault")
        self.await_state("missing", "hanging", "frozen")
        seconds = time.monotonic() - started
        time.sleep(2.5)  # the camera is opened again meanwhile
        assert self.outcomes(seen) == ["fault"]
        self.stream.show_nothing()
        if fault == "unplugged":
            self.stream.plug_in()
        self.await_state("ok")
        assert self.outcomes(seen) == ["fault"], "a decision from an old frame"
        return seconds
