from retinagate.config.schema import MqttConfig
from retinagate.mqtt import link as link_module
from retinagate.mqtt.link import MAX_DROPS, TWIN, Link
from tests.support.waiting import wait_until


def test_two_boxes_with_one_device_id_are_told_so_once(mosquitto, caplog, monkeypatch):
    monkeypatch.setattr(link_module, "STEADY", 3600)
    monkeypatch.setattr(link_module, "LAST_RETRY", 0.2)
    config, connections = MqttConfig(host="127.0.0.1", port=mosquitto.port), []
    one, other = links = [Link(config, "retinagate-front-door") for _ in range(2)]
    try:
        for link in links:
            link.on_connect(lambda: connections.append(None))
            link.start()
        wait_until(lambda: len(connections) > 8 * MAX_DROPS and one.problem == other.problem == TWIN)
        assert caplog.messages.count(TWIN) == 2 and len(caplog.messages) <= 2 * MAX_DROPS
        other.stop()
        monkeypatch.setattr(link_module, "STEADY", 0.1)
        wait_until(lambda: one.connected and one.problem is None)
    finally:
        for link in links:
            link.stop()


def test_an_oversized_packet_is_not_blamed_on_a_twin(mosquitto, monkeypatch):
    monkeypatch.setattr(link_module, "STEADY", 3600)
    monkeypatch.setattr(link_module, "FIRST_RETRY", 0.01)
    mosquitto.stop()
    mosquitto.settings += "\nmax_packet_size 1000"
    link = Link(MqttConfig(host="127.0.0.1", port=mosquitto.start().port), "test")
    link.on_connect(lambda: link.publish("large", bytes(5000)))
    link.start()
    try:
        wait_until(lambda: link.problem == link_module.OVERSIZED.format(5))
    finally:
        link.stop()
