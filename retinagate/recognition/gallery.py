"""Who is this, among many? The index gives a shortlist, and `compare` decides."""

import itertools
import math
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial

import numpy as np

from retinagate.recognition.comparison import compare
from retinagate.recognition.model import Model, shipped_model
from retinagate.recognition.picture.images import Array
from retinagate.recognition.rates import DEFAULT_FALSE_ACCEPT_RATE, threshold
from retinagate.recognition.search.index import CODE, Index, Search, encode
from retinagate.recognition.template import Template, require_templates

Loader = Callable[[], Template | None]  # None for a template that is gone or damaged

# Below each size of gallery. Among more templates, the true neighbours rank lower.
SEARCHES = {30_000: Search(length=2, lists=3, hits=24), math.inf: Search(length=3, lists=4, hits=64)}
RIVAL = 0.5  # after a match, only templates with this share of its votes are still compared


@dataclass(frozen=True)
class Hit:
    id: Hashable
    score: float


def index_codes(template: Template, model: Model | None = None) -> bytes:
    """What `Gallery.add_stored` takes. They are biometric data: store them as carefully as the template."""
    quantiser = (model or shipped_model()).quantiser
    return quantiser.tag + encode(template.keypoints, quantiser).tobytes()


class Gallery:
    """Templates by id, several to an id. Threads may share one."""

    def __init__(self, model: Model | None = None) -> None:
        self._model = model or shipped_model()
        self._index = Index(self._model.quantiser)
        self._entries: dict[int, tuple[Hashable, Loader]] = {}
        self._numbers: dict[Hashable, list[int]] = {}
        self._counter = itertools.count()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, id: Hashable) -> bool:
        return id in self._numbers

    def add(self, id: Hashable, template: Template) -> None:
        require_templates(template)
        stored = template.to_bytes()
        # Coded from a copy, so that the caller's template does not keep half a megabyte of working arrays.
        codes = index_codes(Template.from_bytes(stored), self._model)
        self.add_stored(id, codes, partial(Template.from_bytes, stored))

    def add_stored(self, id: Hashable, codes: bytes, load: Loader) -> None:
        """Keeps only the codes in memory; `load` is called when the template makes a shortlist."""
        if (parsed := self._parse(codes)) is None:
            template = load()
            parsed = encode(template.keypoints, self._model.quantiser) if template else np.zeros(0, CODE)
        with self._lock:
            number = next(self._counter)
            self._numbers.setdefault(id, []).append(number)
            self._entries[number] = id, load
            self._index.add(number, parsed)

    def remove(self, id: Hashable) -> None:
        with self._lock:
            for number in self._numbers.pop(id, ()):
                del self._entries[number]
                self._index.remove(number)

    def identify(
        self, template: Template, false_accept_rate: float = DEFAULT_FALSE_ACCEPT_RATE, frames: int = 1
    ) -> Hit | None:
        """`frames` is how many frames the attempt may try; the rate holds for all of them together."""
        require_templates(template)
        probe = template.keypoints
        with self._lock:
            size = len(self._entries)
            search = next(search for limit, search in SEARCHES.items() if size < limit)
            if size <= search.length:
                shortlist = [(number, 1.0) for number in self._entries]
            else:
                shortlist = self._index.shortlist(probe, search)
        return self._decide(shortlist, template, threshold(false_accept_rate, size, frames))

    def verify(
        self,
        id: Hashable,
        template: Template,
        false_accept_rate: float = DEFAULT_FALSE_ACCEPT_RATE,
        frames: int = 1,
    ) -> Hit | None:
        own = [(number, 1.0) for number in self._numbers.get(id, ())]
        return self._decide(own, template, threshold(false_accept_rate, len(own), frames))

    def _decide(self, shortlist: list[tuple[int, float]], probe: Template, least: float) -> Hit | None:
        hits: dict[int, Hit] = {}
        needed = 0.0
        for number, votes in shortlist:
            entry = self._entries.get(number)
            if votes < needed or entry is None or any(hit.id == entry[0] for hit in hits.values()):
                continue
            id, load = entry
            if (enrolled := load()) and (score := compare(enrolled, probe, self._model).score) >= least:
                hits[number] = Hit(id, score)
                needed = max(needed, RIVAL * votes)
        # Someone removed meanwhile is no hit.
        present = (hit for number, hit in hits.items() if number in self._entries)
        return max(present, key=lambda hit: hit.score, default=None)

    def _parse(self, codes: bytes) -> Array | None:
        """None for codes of another quantiser, or damaged ones."""
        quantiser = self._model.quantiser
        body = codes.removeprefix(quantiser.tag)
        if len(body) == len(codes) or len(body) % CODE.itemsize:
            return None
        parsed = np.frombuffer(body, CODE)
        return parsed if parsed["list"].max(initial=0) < len(quantiser.centres) else None
