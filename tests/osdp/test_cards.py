from datetime import UTC, datetime, timedelta
from json import dumps
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from osdp import BuzzerControlCode, LEDColor, NakError, TemporaryLEDControlCode
from osdp.commands import LED, Buzzer, Keyset, PermanentLEDParams, TemporaryLEDParams

from retinagate.access.badge import Badge
from retinagate.access.card_formats import CARD_FORMATS
from retinagate.access.claims import PresentedBadges
from retinagate.config.buses import BusConfig
from retinagate.errors import UsageError
from retinagate.hardware.osdp.keys import read_bus_key
from retinagate.hardware.osdp.lamps import PanelLamps
from retinagate.hardware.osdp.panel import Panel
from retinagate.mqtt.requests import RequestRefused, parse_request


def bits(name, facility, number):
    layout = CARD_FORMATS[name]
    return "".join(f"{byte:08b}" for byte in layout.encode(Badge(facility, number)))[: layout.length]


@pytest.mark.parametrize(
    ("name", "facility", "number", "expected"),  # worked out from the layouts, not by this code
    [
        ("h10301", 1, 1, "1 00000001 0000000000000001 0"),
        ("h10301", 12, 3456, "0 00001100 0000110110000000 1"),
        ("h10304", 0, 1 << 17, "1 0000000000000000 0100000000000000000 0"),  # the bit under both parities
        ("h10304", 3, 1, "0 0000000000000011 0000000000000000001 0"),
        ("corporate1000", 1, 1, "11 000000000001 00000000000000000001 1"),
        ("corporate1000", 2048, 0, "01 100000000000 00000000000000000000 1"),
        ("corporate1000-48", 0, 1, "01 0000000000000000000000 00000000000000000000001 1"),
    ],
)
def test_a_badge_is_laid_out_as_its_format_says(name, facility, number, expected):
    assert bits(name, facility, number) == expected.replace(" ", "")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(list(CARD_FORMATS.values())), st.data())
def test_a_read_comes_back_whole_and_no_flipped_bit_passes(layout, data):
    badge = Badge(*(data.draw(st.integers(0, 2**n - 1)) for n in (layout.facility_bits, layout.number_bits)))
    read = layout.encode(badge)
    assert layout.decode(read, layout.length) == badge and layout.decode(read, layout.length - 1) is None
    flip = 1 << (8 * len(read) - 1 - data.draw(st.integers(0, layout.length - 1)))
    assert layout.decode((int.from_bytes(read) ^ flip).to_bytes(len(read)), layout.length) is None
    assert not layout.fits(Badge(badge.facility, badge.number + 2**layout.number_bits))


def test_the_config_takes_every_format_as_installers_spell_it():
    assert set(get_args(BusConfig.model_fields["format"].annotation)) == CARD_FORMATS.keys()
    for typed, name in [
        ("H10304", "h10304"),
        ("Corporate 1000", "corporate1000"),
        ("corporate-1000-48", "corporate1000-48"),
    ]:
        assert BusConfig(port="/p", key_file="/k", format=typed).format == name


def test_a_key_is_read_as_it_is_typed_and_a_default_one_is_refused(tmp_path):
    path = tmp_path / "key"
    assert read_bus_key(path) is None
    path.write_text("\ufeff" + "A1 " * 16 + "\r\n")
    assert read_bus_key(path) == b"\xa1" * 16
    for text, cause in [("303132333435363738393A3B3C3D3E3F", "default"), ("0" * 32, "default"), ("a1", "32")]:
        path.write_text(text)
        with pytest.raises(UsageError, match=cause):
            read_bus_key(path)


def test_a_panel_cannot_set_the_default_key():
    """libosdp's own panel will not send it, so the command is handed over directly."""
    saved = []
    panel = Panel(BusConfig(port="/p", key_file="/k"), lambda path, key: saved.append(key), print)
    with pytest.raises(NakError):
        panel._obey(Keyset(data=bytes(range(0x30, 0x40))))
    panel._obey(Keyset(data=bytes(range(16))))
    assert saved == [bytes(range(16))]


def test_the_panels_signals_are_timed_and_leave_room_for_guidance():
    lamps, own = PanelLamps(), {"amber_led"}
    assert lamps.outputs(0, own, idle=True) == own
    blink = TemporaryLEDParams(on_color=LEDColor.Green, on_count=2, off_count=2, timer_count=10)
    lamps.obey(LED(temporary=blink, permanent=PermanentLEDParams(on_color=LEDColor.Red, on_count=1)), 0)
    lamps.obey(Buzzer(on_count=1, off_count=3, rep_count=2), 0)
    assert [lamps.outputs(now, own, idle=False) for now in (0.05, 0.25, 0.45, 0.85, 1.05)] == [
        *({"green_led", "buzzer"}, set(), {"green_led", "buzzer"}, {"green_led"}, own)
    ]
    lamps.obey(LED(temporary=TemporaryLEDParams(control_code=TemporaryLEDControlCode.Cancel)), 0)
    lamps.obey(Buzzer(control_code=BuzzerControlCode.Off), 0)
    assert lamps.outputs(0.05, own, idle=True) == {"red_led"}


def test_guessing_badges_bars_a_card_alone_for_a_while():
    badges, known = PresentedBadges(), Badge(1, 9)
    assert [badges.note(Badge(1, n), known=False, now=n) for n in range(5)] == [False] * 4 + [True]
    assert badges.note(known, known=True, now=30) and not badges.note(known, known=True, now=35)
    assert [badges.choose([Badge(1, 8), known], now).number for now in (36, 60)] == [9, 8]


@pytest.mark.parametrize(
    ("name", "fields"),
    [("verify", {"badge": "987654"}), ("verify", {"badge": 987654}), ("open", {"badge": "1:987654"})]
    + [(name, {"badge": "1:987654", "user": "Ada"}) for name in ("verify", "disable")],
)
def test_a_bad_remote_badge_is_refused_without_being_repeated(name, fields):
    now = datetime.now(UTC)
    body = {"id": "1", "expires": (now + timedelta(seconds=5)).isoformat(), **fields}
    with pytest.raises(RequestRefused, match="badge") as refusal:
        parse_request(name, dumps(body).encode(), now)
    assert "987654" not in str(refusal.value)
