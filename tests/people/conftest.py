import io

import pytest

from retinagate.config.loading import load_config
from retinagate.control.dispatch import dispatch
from retinagate.control.protocol import Caller
from retinagate.daemon.wiring import build_service, open_store
from tests.support.box import Box


class Office:
    """The service in this process, as a command builds it when no daemon runs."""

    def __init__(self, service):
        self.service, self.store, self.people, self.said = service, service.store, service.store.people, []

    def call(self, call, /, files=(), **arguments):
        return dispatch(self.service, Caller(0, True, files, self.said.append), call, arguments)

    def load(self, content, dry_run=False, **arguments):
        file = io.BytesIO(content.encode() if isinstance(content, str) else content)
        return self.call("staff.load", [file], dry_run=dry_run, **arguments)

    def show(self, name):
        return self.call("users.show", name=name)

    def set(self, name, **limits):
        return self.call("users.set_limits", name=name, limits=limits)

    def names(self, **filters):
        return [each["name"] for each in self.call("users.everyone", **filters)]


@pytest.fixture
def office(tmp_path):
    config = load_config(Box(tmp_path / "office", settings="[clock]\nbattery_backed = true").config)
    with open_store(config) as store:
        yield Office(build_service(config, store))
