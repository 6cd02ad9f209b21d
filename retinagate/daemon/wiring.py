"""Builds the service, for the daemon and for a command that finds no daemon running."""

import threading
from functools import cache
from typing import TYPE_CHECKING

from retinagate.access.card_formats import CARD_FORMATS
from retinagate.access.clock import Now
from retinagate.config.schema import Config
from retinagate.control.selections import TimeLimits, WithoutBadge
from retinagate.control.service import Devices, Lifecycle, Service
from retinagate.door.gate import CardLinks, Gate
from retinagate.hardware.clock import ClockSignals
from retinagate.site.member import SiteMember
from retinagate.storage.keys import key_source, read_key
from retinagate.storage.store import Store

if TYPE_CHECKING:  # a light command loads none of its libraries
    from retinagate.door.matcher import Matcher


def open_store(config: Config) -> Store:
    """Raises StoreBusy while another process holds it."""
    return Store.open(config.state_dir, read_key(key_source(config.key_file)))


def build_service(config: Config, store: Store, devices: Devices | None = None) -> Service:
    clock, loading = ClockSignals(config.clock), threading.Lock()

    def now() -> Now:
        return clock.now(store.audit.latest_time)

    @cache
    def load_matcher() -> "Matcher":
        from retinagate.door.learning import stored_lens
        from retinagate.door.matcher import Matcher

        lens = devices.lens if devices else stored_lens(store)
        return Matcher(store.people, config.access.false_accept_rate, lens)

    def matcher() -> "Matcher":
        with loading:
            return load_matcher()

    lines, broker = (devices.lines, devices.broker) if devices else (None, None)
    site, limits = SiteMember(store, config), TimeLimits(store.people)
    publish = broker.publish_decision if broker else lambda decision: None
    card_format = CARD_FORMATS[config.panel.format] if config.panel else None
    cards = CardLinks(card_format, devices.panel, devices.card_reader) if devices else CardLinks(card_format)
    gate = Gate(store, config.device_id, now, site.is_in_service, lines, publish, cards)
    without_badge = WithoutBadge(store.people, config.device_id, card_format) if card_format else None
    lifecycle = Lifecycle("starting" if devices else "stopped")
    return Service(config, store, now, gate, matcher, site, limits, lifecycle, devices, without_badge)
