"""Turning TLS off is advised only where the broker may well have none."""

import ssl

import pytest

from retinagate.config.schema import MqttConfig
from retinagate.mqtt.connection import _explain

REFUSED, NO_HANDSHAKE = ConnectionRefusedError(111, "Connection refused"), ssl.SSLEOFError(8, "EOF")


@pytest.mark.parametrize(
    ("keys", "error", "worked_before", "advised"),
    [
        ({}, REFUSED, False, True),
        ({"tls": True, "port": 1883}, NO_HANDSHAKE, False, True),
        ({}, REFUSED, True, False),
        ({"tls": True}, REFUSED, False, False),
        ({"port": 8883}, REFUSED, False, False),
        ({"ca_file": "ca.crt"}, REFUSED, False, False),
    ],
)
def test_advice_to_turn_tls_off(keys, error, worked_before, advised):
    config = MqttConfig(host="broker.example", **keys)
    assert ("tls = false" in _explain(error, config, worked_before)) == advised
