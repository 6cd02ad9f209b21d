import shutil
import subprocess
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from retinagate.control.concerns import Problem
from tests.support.waiting import wait_until

HERE = Path(__file__).parent


def promtool(*arguments, text=""):
    if not shutil.which("promtool"):
        pytest.skip("needs promtool (apt install prometheus)")
    done = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def samples(text):
    families = text_string_to_metric_families(text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_the_alert_rules_are_valid_and_fire_for_their_causes():
    promtool("check", "rules", HERE.parents[1] / "deploy/prometheus/alerts.yaml")
    promtool("test", "rules", HERE / "alerts_test.yaml")


def test_the_manual_explains_every_problem():
    manual = (HERE.parents[1] / "docs/monitoring.md").read_text()
    assert [each for each in Problem if f"`{each}`" not in manual] == []


def test_the_check_and_the_metrics_follow_the_door(box):
    assert "The daemon is stopped" in box.run("status", "--check", expect=4).stdout
    assert samples(box.run("status", "--prometheus").stdout)["retinagate_up",] == 0
    box.start()
    wait_until(lambda: not box.status()["concerns"])
    assert "no problem" in box.run("status", "--check").stdout
    box.enroll("Ada Lovelace", 0)
    assert box.answer(0) == "match"
    box.call("door.lockdown", on=True)
    concerns = box.json("status", "--check", expect=4)["concerns"]
    assert [each["code"] for each in concerns] == ["lockdown", "no_backup"]
    text = box.call("health.metrics")
    found = samples(text)
    assert found["retinagate_decisions_total", "granted"] == found["retinagate_concern", "no_backup"] == 1
    assert found["retinagate_up",] == found["retinagate_lockdown",] == 1
    assert "Lovelace" not in text and ("retinagate_door_open",) not in found
    promtool("check", "metrics", text=text)
