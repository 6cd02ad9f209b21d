"""The gallery, kept in step with the store. Only index codes stay in memory."""

import logging
import threading
from functools import partial

from retinagate.errors import DamagedTemplate
from retinagate.recognition.comparison import compare
from retinagate.recognition.rates import DEFAULT_FALSE_ACCEPT_RATE
from retinagate.recognition.runtime import warm_up
from retinagate.recognition.search.gallery import Gallery, Hit
from retinagate.recognition.template import Template
from retinagate.storage.people import People

log = logging.getLogger(__name__)


def same_eye(one: Template, other: Template) -> bool:
    return compare(one, other).match


class Matcher:
    def __init__(self, people: People, false_accept_rate: float) -> None:
        warm_up()
        self._people, self._rate = people, false_accept_rate
        self._gallery = Gallery()
        self._lock = threading.Lock()  # no search falls between a person's removal and their return
        with self._lock:
            people.watch(self._refresh)
            self._add(None)

    def identify(self, template: Template, frames: int = 1) -> Hit | None:
        with self._lock:
            return self._gallery.identify(template, self._rate, frames)

    def verify(self, person_id: str, template: Template, frames: int = 1) -> Hit | None:
        with self._lock:
            return self._gallery.verify(person_id, template, self._rate, frames)

    def owner_of(self, template: Template) -> str | None:
        """At the loosest rate that any door may use, so that no door can take one enrolment for another."""
        with self._lock:
            return id_of(self._gallery.identify(template, DEFAULT_FALSE_ACCEPT_RATE))

    def _refresh(self, person_id: str, templates_changed: bool) -> None:
        if templates_changed:
            with self._lock:
                self._gallery.remove(person_id)
                self._add(person_id)

    def _add(self, only: str | None) -> None:
        for person_id, number, codes in self._people.index_codes(only):
            try:
                self._gallery.add_stored(person_id, codes, partial(self._load, person_id, number))
            except DamagedTemplate as error:
                log.error("A template of person %s cannot be searched: %s", person_id, error)

    def _load(self, person_id: str, number: int) -> Template | None:
        stored = self._people.template(person_id, number)
        try:
            return Template.from_bytes(stored) if stored else None
        except DamagedTemplate as error:
            log.error("A template of person %s cannot be read: %s", person_id, error)
            return None


def id_of(hit: Hit | None) -> str | None:
    return str(hit.id) if hit else None
