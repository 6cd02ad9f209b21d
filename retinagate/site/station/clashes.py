"""Finds one name, number, account, badge or eye under two ids, which only a forked history can bring."""

from collections.abc import Collection, Iterator

from retinagate.storage.directory import Entry
from retinagate.storage.people import People

Clash = tuple[str, str, str]  # two ids, and what they share


def find_clashes(people: People, these: Collection[str], those: Collection[str]) -> Iterator[Clash]:
    ones, others = _up_to_date(people, these), _up_to_date(people, those)
    for one, entry in ones.items():
        for other, rival in others.items():
            if shared := entry.shared_with(rival):
                yield one, other, shared
    if ones and others:
        yield from _same_eyes(people, ones, others)


def _up_to_date(people: People, person_ids: Collection[str]) -> dict[str, Entry]:
    return {each: entry for each in person_ids if (entry := people.entry(each)) and not entry.awaiting_update}


def _same_eyes(people: People, ones: dict[str, Entry], others: dict[str, Entry]) -> Iterator[Clash]:
    from retinagate.recognition.gallery import Gallery  # `status` loads no imaging library
    from retinagate.storage.templates import fill_gallery, load_template

    gallery = Gallery()
    for other in others:
        fill_gallery(gallery, people, other)
    for one, entry in ones.items():
        for number in entry.templates:
            if (template := load_template(people, one, number)) and (hit := gallery.identify(template)):
                yield one, str(hit.id), "eye"
