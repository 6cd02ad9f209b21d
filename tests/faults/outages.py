"""Decisions across every kind of broker outage. `make soak` runs it in bulk."""

import time
from collections import defaultdict

from retinagate.mqtt.reporter import MAX_DECISION_DELAY
from tests.faults.trail import audit_trail, problems
from tests.support.broker import Mosquitto, Subscriber
from tests.support.waiting import DEADLINE, wait_until


class OutageTrial:
    """The listener has a lasting session, as whoever keeps the audit trail must."""

    def __init__(self, make_box, folder):
        self.box = None
        self._make_box = make_box
        self._settings = f"persistence true\npersistence_location {folder}/\nmax_queued_messages 0\n"
        self.broker = Mosquitto(folder, self._settings + "allow_anonymous true").start()
        self.listener = Subscriber(self.broker.port, prepare=self._make_lasting)
        self.seconds = defaultdict(list)  # from the drop to the decision, by phase
        self._too_late = set()

    def close(self):
        self.broker.stop()
        self.listener.close()

    def run(self, decisions_a_phase):
        self._count = decisions_a_phase
        self._stop_broker()
        self.box = self._make_box(broker=self.broker, mqtt="keepalive_seconds = 3").start()
        self.box.enroll("ada", 0)
        self._decide("down at start", offline=True)
        self._bring_back()
        self._decide("up")

        self.broker.freeze()
        self._decide("frozen briefly", offline=True, count=min(5, decisions_a_phase))
        time.sleep(MAX_DECISION_DELAY + 0.1)
        self.broker.thaw()
        self._await_delivery()

        self.broker.freeze()
        self._decide("frozen", offline=True)
        wait_until(lambda: not self.box.status()["broker"]["connected"], "the door to give the broker up")
        self.broker.thaw()
        self._await_delivery()

        self._stop_broker()
        self.broker.settings = self._settings + "allow_anonymous false"
        self.broker.start()
        wait_until(lambda: problems(self.box, "refuses"), "the refusal to show in the status")
        self._decide("refusing", offline=True)
        self._stop_broker()
        self._bring_back()

        for _ in range(2):
            self._decide("restarted", count=max(1, decisions_a_phase // 2))
            self._stop_broker()
            self._bring_back()
        return self._check()

    @staticmethod
    def _make_lasting(client):
        client._client_id, client._clean_session = b"listener", False  # paho takes these only when built

    def _decide(self, phase, offline=False, count=None):
        for _ in range(count or self._count):
            picture = self.box.picture(0)
            started = time.monotonic()
            decision = self.box.present(picture)
            self.seconds[phase].append(time.monotonic() - started)
            picture.unlink()
            assert decision["outcome"] == "granted", (phase, decision)
            if offline:
                self._too_late.add(decision["id"])

    def _stop_broker(self):
        self.broker.process.terminate()  # on which it saves the listener's session
        self.broker.process.wait(DEADLINE)

    def _bring_back(self):
        self.broker.settings = self._settings + "allow_anonymous true"
        self.broker.start()
        self._await_delivery()

    def _await_delivery(self):
        self.box.wait_online()
        wait_until(lambda: self.box.status()["audit_backlog"] == 0, "the audit trail to go out")
        last = audit_trail(self.box)[-1]
        wait_until(lambda: last in self.listener.json("audit"), "the last record to arrive")

    def _check(self):
        sent = [decision["id"] for decision in self.listener.json("decision")]
        assert sent and len(sent) == len(set(sent)), "a decision was sent twice"
        assert not self._too_late & set(sent), "a grant was sent after the outage"
        arrived, first = self.listener.json("audit"), {}
        for record in arrived:
            assert first.setdefault(record["sequence"], record) == record, "a repeat differs from the first"
        assert list(first.values()) == audit_trail(self.box), "records are missing or out of order"
        return {
            "decisions": sum(map(len, self.seconds.values())),
            "made during an outage": len(self._too_late),
            "audit records": len(first),
            "repeats": len(arrived) - len(first),
        }
