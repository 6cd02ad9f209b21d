"""Stored templates, made ready for the search. A damaged one is logged and left out."""

import logging
from functools import partial

from retinagate.errors import DamagedTemplate
from retinagate.recognition.gallery import Gallery
from retinagate.recognition.lens import Lens
from retinagate.recognition.template import Template
from retinagate.storage.people import People

log = logging.getLogger(__name__)


def fill_gallery(gallery: Gallery, people: People, only: str | None = None, lens: Lens | None = None) -> None:
    """With everyone, or with one person. Only index codes stay in memory."""
    for person_id, number, codes in people.index_codes(only):
        try:
            gallery.add_stored(person_id, codes, partial(load_template, people, person_id, number, lens))
        except DamagedTemplate as error:
            log.error("A template of person %s cannot be searched: %s", person_id, error)


def load_template(people: People, person_id: str, number: int, lens: Lens | None = None) -> Template | None:
    """With a lens, as the door compares it."""
    stored = people.template(person_id, number)
    try:
        template = Template.from_bytes(stored) if stored else None
    except DamagedTemplate as error:
        log.error("A template of person %s cannot be read: %s", person_id, error)
        return None
    return lens.clear_template(template) if lens and template else template
