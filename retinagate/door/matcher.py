"""The gallery, kept in step with the store."""

import threading
from collections.abc import Iterator

from retinagate.access.attempt import MAX_FRAMES
from retinagate.recognition.comparison import compare
from retinagate.recognition.gallery import Gallery, Hit
from retinagate.recognition.lens import Lens
from retinagate.recognition.rates import DEFAULT_FALSE_ACCEPT_RATE, threshold
from retinagate.recognition.runtime import warm_up
from retinagate.recognition.template import Template
from retinagate.storage.people import People
from retinagate.storage.templates import fill_gallery, load_template


def same_eye(one: Template, other: Template) -> bool:
    return compare(one, other).match


class Matcher:
    """Each search gives the id of the person who matches, or None."""

    def __init__(self, people: People, false_accept_rate: float, lens: Lens | None = None) -> None:
        warm_up()
        self._people, self._rate, self._lens = people, false_accept_rate, lens
        self._gallery = Gallery()
        self._lock = threading.Lock()  # no search falls between a person's removal and their return
        with self._lock:
            people.watch(self._refresh)
            fill_gallery(self._gallery, people, lens=lens)

    def identify(self, template: Template, frames: int = 1) -> str | None:
        with self._lock:
            return _id_of(self._gallery.identify(template, self._rate, frames))

    def verify(self, person_id: str, template: Template, frames: int = 1) -> str | None:
        with self._lock:
            return _id_of(self._gallery.verify(person_id, template, self._rate, frames))

    def owner_of(self, template: Template) -> str | None:
        """At the loosest rate that any door may use, so that no door can take one enrolment for another."""
        with self._lock:
            return _id_of(self._gallery.identify(template, DEFAULT_FALSE_ACCEPT_RATE))

    def margin(self, person_id: str, template: Template) -> float:
        """By how much the person's best template clears the threshold of a search at a live camera."""
        best = max((compare(each, template).score for each in self._enrolled(person_id)), default=0.0)
        return best - threshold(self._rate, len(self._gallery), MAX_FRAMES)

    def closest(self, person_id: str, template: Template) -> Template | None:
        """Of the person's templates, the one that scores highest."""
        return max(self._enrolled(person_id), key=lambda each: compare(each, template).score, default=None)

    def _enrolled(self, person_id: str) -> Iterator[Template]:
        entry = self._people.entry(person_id)
        numbers = entry.templates if entry else ()
        return filter(None, (load_template(self._people, person_id, each, self._lens) for each in numbers))

    def _refresh(self, person_id: str, templates_changed: bool) -> None:
        if templates_changed:
            with self._lock:
                self._gallery.remove(person_id)
                fill_gallery(self._gallery, self._people, person_id, self._lens)


def _id_of(hit: Hit | None) -> str | None:
    return str(hit.id) if hit else None
