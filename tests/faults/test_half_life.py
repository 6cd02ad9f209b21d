import json
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

from retinagate.control.protocol import encode, short_address
from tests.mqtt.remote import request, send
from tests.support.waiting import wait_until

MORTAL = [sys.executable, str(Path(__file__).with_name("mortal_daemon.py"))]


def test_a_second_daemon_is_refused_and_harms_the_first_in_nothing(door, subscriber):
    door.enroll("ada", 0)
    assert "another retinagate process" in door.run("run", expect=4).stderr.lower()
    assert door.present(0)["outcome"] == "granted"
    assert subscriber.wait_for("decision")
    assert [message.payload for message in subscriber.on("availability")] == [b"online"]


def test_clients_that_stall_hold_up_neither_the_door_nor_a_command(box):
    box.start().enroll("ada", 0)
    watching = encode({"call": "door.watch", "arguments": {}})
    with ExitStack() as clients, short_address(box.socket) as address:
        for said in [b"", b'{"call": "hea', watching] * 8:
            client = clients.enter_context(socket.socket(socket.AF_UNIX))
            client.connect(address)
            client.sendall(said)
        assert box.present(0)["outcome"] == "granted"
        assert box.json("users", "list")[0]["name"] == "ada"
        assert box.stop() == 0


def test_whichever_thread_dies_the_daemon_exits_or_mends_it(
    make_box, mosquitto, subscriber, wiring, stream, tmp_path
):
    box = make_box(
        broker=mosquitto, source=stream.plug_in().url, mqtt='requests = ["open"]', settings=wiring.settings()
    )
    order = tmp_path / "victim"

    def start():
        order.with_suffix(".threads").unlink(missing_ok=True)
        box.start(command=MORTAL, env=wiring.env | {"VICTIM": str(order)}).wait_online()

    def living():
        listed = order.with_suffix(".threads")
        return set(json.loads(listed.read_text())) if listed.exists() else set()

    start()
    wait_until(lambda: {"door", "status"} <= living())
    names = {name for name in living() if not name.startswith("Thread-")} - {"MainThread", "reaper"}
    for name in sorted(names):
        connections = box.daemon_log().count("Connected to the broker")
        order.write_text(name)
        wait_until(lambda: not order.exists(), f"the order for {name}")
        subscriber.publish(f"{box.topic}/request/open", request())  # a waiting thread dies as it wakes
        if name.startswith("paho"):
            wait_until(lambda was=connections: box.daemon_log().count("Connected to the broker") > was)
            seen = len(subscriber.on("decision"))
            assert send(subscriber, "open", request())["ok"]
            subscriber.wait_for("decision", seen + 1)
        else:
            assert wait_until(box.process.poll, f"the daemon to exit without {name}") == 4
            assert not wiring.unlocked
            start()
