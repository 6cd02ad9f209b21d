import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinagate.mqtt.requests import BURST, NAMES, RATE, RateLimit, RequestRefused, parse_request

NOW = datetime(2027, 1, 2, 12, tzinfo=UTC)
quick = settings(derandomize=True, max_examples=300, deadline=None)


def verdict(name, body):
    try:
        parse_request(name, body if isinstance(body, bytes) else json.dumps(body).encode(), NOW)
    except RequestRefused as refusal:
        return refusal.code
    return "taken"


@pytest.mark.parametrize(
    "expires",
    ["2027-01-02T12:00:10Z", "2027-01-02T13:00:10.123456+01:00", "2027-01-02 12:00:30+00:00"],
)
def test_an_expiry_may_be_written_in_any_zone(expires):
    assert verdict("open", {"id": "a", "expires": expires}) == "taken"


@pytest.mark.parametrize(
    "change",
    [
        {"id": ""},
        {"id": 7},
        {"id": "a\n"},
        {"id": "a" * 129},
        {"expires": "2027-01-02T12:00:10"},
        {"expires": None},
        {"user": None},
        {"user": ["ada"]},
        {"on": False},
        {"user": "a" * 5000},
    ],
)
def test_a_malformed_request_is_refused(change):
    good = {"id": "a", "expires": "2027-01-02T12:00:10Z", "user": "ada"}
    assert verdict("disable", good) == "taken"
    assert verdict("disable", good | change) == "malformed"


@quick
@given(st.integers(-100_000, 100_000))
def test_only_the_next_thirty_seconds_are_taken(milliseconds):
    expires = (NOW + timedelta(milliseconds=milliseconds)).isoformat()
    expected = "stale" if milliseconds <= 0 else "taken" if milliseconds <= 30_000 else "too_far_ahead"
    assert verdict("open", {"id": "a", "expires": expires}) == expected


values = st.recursive(st.none() | st.booleans() | st.floats() | st.text(), st.lists, max_leaves=4)
ancient = st.datetimes(max_value=datetime(2026, 1, 1)).map(lambda time: f"{time.isoformat()}+23:59")


@quick
@given(
    st.sampled_from(NAMES),
    st.binary() | values | st.fixed_dictionaries({"id": values, "expires": values | ancient, "user": values}),
)
def test_nothing_without_a_fresh_expiry_is_taken(name, body):
    assert verdict(name, body) in ("malformed", "stale", "too_far_ahead")


def test_a_flood_is_cut_and_the_limit_refills():
    now = 0
    limit = RateLimit(lambda: now)
    assert sum(limit.allows() for _ in range(1000)) == BURST
    now = 2
    assert sum(limit.allows() for _ in range(1000)) == 2 * RATE
