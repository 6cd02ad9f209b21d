from tests.faults.cameras import FAULTS, CameraTrial
from tests.support.waiting import wait_until


def test_each_camera_fault_is_reported_once_grants_nothing_and_heals(make_box, mosquitto, subscriber, stream):
    box = make_box(broker=mosquitto, source=stream.url).start().wait_online()
    box.enroll("ada", 0)
    trial = CameraTrial(box, stream, subscriber)
    trial.await_state("missing")
    assert wait_until(box.last_decision)["reason"] == "camera_fault"
    stream.plug_in()
    for fault in FAULTS:
        trial.run(fault)
    trial.admit()
    said = box.daemon_log() + box.run("status").stdout + str([each.payload for each in subscriber.messages])
    assert "hunter2" not in said
