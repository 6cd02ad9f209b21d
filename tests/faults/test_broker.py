from contextlib import closing

import pytest

from tests.faults.outages import OutageTrial
from tests.support.broker import MOSQUITTO


@pytest.mark.skipif(not MOSQUITTO, reason="needs Mosquitto (apt install mosquitto)")
def test_outages_neither_stop_the_door_nor_delay_a_grant_nor_lose_a_record(make_box, tmp_path):
    with closing(OutageTrial(make_box, tmp_path / "broker")) as trial:
        assert trial.run(decisions_a_phase=2)["decisions"] == 12
