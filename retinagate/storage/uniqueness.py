"""A name, number, account or badge belongs to one person, except that numbers tell namesakes apart."""

from collections import defaultdict
from collections.abc import Sequence

from retinagate.access.person import Person, name_key, number_key
from retinagate.storage.directory import Directory, Entry


def find_clashes(directory: Directory, people: Sequence[Person]) -> dict[str, str]:
    """What would be wrong once all of them were stored, by the id of the person concerned."""
    proposed, index, clashes = {each.id: _entry(each) for each in people}, defaultdict(list), {}
    for person_id, entry in proposed.items():
        for key in entry.keys:
            index[key].append(person_id)
    for person_id, entry in proposed.items():
        # A number serves wherever a name does, so neither may be somebody else's other one.
        keys = [*entry.keys, ("number", number_key(entry.name)), ("name", name_key(entry.number or ""))]
        rivals = [proposed[each] for key in keys for each in index.get(key, ()) if each != person_id]
        rivals += filter(
            None, (directory.get(each) for each in directory.ids_with(*keys) if each not in proposed)
        )
        if cause := next(filter(None, (_cause(entry, rival) for rival in rivals)), None):
            clashes[person_id] = cause
    return clashes


def _entry(person: Person) -> Entry:
    badges = [each.text for each in person.badges]
    return Entry("", [], person.name, person.account, None, 0, True, False, False, 0, person.number, badges)


def _cause(entry: Entry, rival: Entry) -> str | None:
    match entry.shared_with(rival):
        case "name":
            return f"someone is enrolled as {entry.name!r} already; namesakes need a number each"
        case "number":
            return f"that name or number would also mean {rival.label!r}"
        case "account":
            return f"the account {entry.account!r} is linked to {rival.label!r} already"
        case "badge":
            return f"that badge belongs to {rival.label!r} already"
    return None
