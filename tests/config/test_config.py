import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinagate.config.loading import find_config, load_config, parse_config
from retinagate.config.schema import Config
from retinagate.config.values import Section
from retinagate.daemon.setup import starter_config
from retinagate.errors import UsageError

ROOT = Path(__file__).parents[2]
SMALLEST = 'device_id = "front-door"\n[camera]\nsource = "/dev/video0"\n'


def parse(text):
    return parse_config(text, Path("/etc/box"))


def test_the_defaults_switch_nothing_on():
    config = parse(SMALLEST + '[mqtt]\nhost = "127.0.0.1"')
    assert config.door is None
    assert not config.mqtt.requests
    assert not config.terminal.services
    assert config.access.false_accept_rate == 1e-4
    assert config.socket_path == Path("/run/retinagate/control.sock")


@pytest.mark.parametrize(
    ("keys", "tls", "port"),
    [
        ('host = "127.0.0.1"', False, 1883),
        ('host = "::1"', False, 1883),
        ('host = "LocalHost"', False, 1883),
        ('host = "localhost"\nca_file = "ca.crt"', True, 8883),
        ('host = "127.0.0.1.example"', True, 8883),
        ('host = "192.0.2.7"\nport = 1883', True, 1883),
        ('host = "broker.example"\ntls = false', False, 1883),
    ],
)
def test_tls_is_the_default_beyond_loopback(keys, tls, port):
    mqtt = parse(f"{SMALLEST}[mqtt]\n{keys}").mqtt
    assert (mqtt.uses_tls, mqtt.address[1]) == (tls, port)


@pytest.mark.parametrize(
    ("more", "complaint"),
    [
        ("widht = 800", "camera: unknown key 'widht'; did you mean 'width'"),
        ('state_dir = "/srv"', "camera: unknown key 'state_dir'"),
        ("[mqqt]", "did you mean 'mqtt'"),
        ("width = 800\nWIDTH = 900", "'width' is given twice"),
        ("[access]\nfalse_accept_rate = 0.01", "access.false_accept_rate"),
        ("[access]\nfalse_accept_rate = nan", "access.false_accept_rate"),
        ('[mqtt]\nhost = "mqtt://broker.example"', "mqtt.host"),
        ('[mqtt]\nhost = "broker.example:1883"', "mqtt.host"),
        ('[mqtt]\nhost = "b"\nport = 70000', "mqtt.port"),
        ('[mqtt]\nhost = "b"\nrequests = ["unlock"]', "mqtt.requests"),
        ('[mqtt]\nhost = "b"\nrequests = "open"', "mqtt.requests: must be a list"),
        ('[mqtt]\nhost = "b"\nca_file = "~/ca.crt"', "mqtt.ca_file"),
        ('[mqtt]\nhost = "b"\ntls = False', "line 6"),
        ('[door]\nchip = "c"\nrelay = { line = 4 }', "door.relay.active: is missing"),
        ('[door]\nchip = "c"\nrelay = { line = true, active = "low" }', "door.relay.line"),
        (
            '[door]\nchip = "c"\nrelay = { line = 4, active = "low" }\nbuzzer = { line = 4, active = "low" }',
            "relay and buzzer both use line 4",
        ),
    ],
)
def test_an_error_names_the_key(more, complaint):
    with pytest.raises(UsageError, match=re.escape(complaint)):
        parse(SMALLEST + more)


@pytest.mark.parametrize("device_id", ["", "a/b", "+", "#", "front door", "a" * 65, "door\\n"])
def test_a_device_id_is_one_plain_topic_level(device_id):
    with pytest.raises(UsageError, match="device_id"):
        parse(SMALLEST.replace("front-door", device_id))


def test_a_file_from_windows_reads_the_same(tmp_path):
    clean, saved = tmp_path / "clean.toml", tmp_path / "saved.toml"
    clean.write_text(SMALLEST + '[access]\nmode = "verify"\n')
    typed = SMALLEST.replace("device_id", "Device_ID") + '[ACCESS]\nMode = "Verify"\n'
    saved.write_text(typed, encoding="utf-8-sig", newline="\r\n")
    assert load_config(saved) == load_config(clean)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [(SMALLEST.encode("utf-16"), "UTF-8"), (b"#" * 300_000, "larger"), (b"", "missing")],
)
def test_a_file_that_is_no_config_says_why(tmp_path, content, complaint):
    (tmp_path / "c.toml").write_bytes(content)
    with pytest.raises(UsageError, match=complaint):
        load_config(tmp_path / "c.toml")


def test_the_option_comes_before_the_environment(monkeypatch):
    monkeypatch.delenv("RETINAGATE_CONFIG", raising=False)
    assert find_config() == Path("/etc/retinagate/retinagate.toml")
    monkeypatch.setenv("RETINAGATE_CONFIG", "/a.toml")
    assert (find_config(), find_config(Path("/b.toml"))) == (Path("/a.toml"), Path("/b.toml"))


def test_relative_paths_start_at_the_file():
    config = parse(starter_config("Spool:in", "door", state_dir='sta"te'))
    assert (config.camera.path, config.state_dir) == (Path("/etc/box/in"), Path('/etc/box/sta"te'))


@pytest.mark.parametrize(
    "source",
    [
        "rtsp://admin:hunter2@camera.example:554/live",
        "rtsp://admin:hunter2@x/y@camera.example/live",
        "rtsp://admin:1234/hunter2@camera.example/live",
        "http://camera.example/video?user=a&pwd=hunter2",
        "http://camera.example/video?user=a@hunter2",
        "http://camera.example/hunter2/video",
    ],
)
def test_no_secret_is_ever_shown(source):
    mqtt = '[mqtt]\nhost = "b"\nusername = "u"\npassword = "hunter2"'
    config = parse(SMALLEST.replace("/dev/video0", source) + mqtt)
    assert "hunter2" not in f"{config!r} {config} {config.camera.label}"
    with pytest.raises(UsageError) as refusal:
        parse(SMALLEST.replace("/dev/video0", "x" + source) + mqtt.replace('username = "u"', ""))
    assert "hunter2" not in str(refusal.value)


def all_keys(section=Config):
    for name, field in section.model_fields.items():
        yield name
        for kind in getattr(field.annotation, "__args__", [field.annotation]):
            if isinstance(kind, type) and issubclass(kind, Section):
                yield from all_keys(kind)


def test_the_shipped_config_holds_with_every_comment_taken_in():
    text = (ROOT / "deploy/retinagate.toml").read_text()
    complete = re.sub(r"(?m)^# (\w+ = .*|\[\w+\])$", r"\1", text)
    assert parse(text).retention == parse(complete).retention
    assert parse(text).camera == parse(complete).camera
    assert parse(complete).door.relay.line == tomllib.loads(complete)["door"]["relay"]["line"]


def test_every_key_is_documented():
    manual = (ROOT / "docs/configuration.md").read_text()
    assert [key for key in all_keys() if not re.search(rf"`\[?{key}\]?`", manual)] == []


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(["", "[access]", '[mqtt]\nhost = "b"', '[door]\nchip = "c"', "[retention]", "[clock]"]),
    st.sampled_from(sorted(set(all_keys()))),
    st.sampled_from(
        ["1", "-1", "1e400", "true", '""', '"\\u0000"', '"../x"', "[[]]", "{}", "1979-05-27", '"é"']
    ),
)
def test_any_value_is_taken_or_refused_in_words(table, key, value):
    try:
        assert parse(f"{SMALLEST}{table}\n{key} = {value}").device_id == "front-door"
    except UsageError as error:
        assert str(error)
