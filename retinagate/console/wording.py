"""How the pages put the daemon's values into words. Times are the box's."""

import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

from markupsafe import Markup, escape

from retinagate.text import as_typed

# The daemon's advice names commands. Where the console has a way of its own, it says that.
IN_THE_CONSOLE = {
    "give each a --number": "give each a number",
    "Only for the very same person, give --add-eye or --replace": "If it is the same person, open their page",
    "ask them, then give --consent": "ask them, then tick the box",
    "and the other with --add-eye": "and the other afterwards",
    "give --dates day-first or --dates month-first": "choose the order of dates above",
    "say which it is with `users set --number`": "give them their number on their page first",
    "`users list --group` names them: give them": "Give them",
    "`groups set` makes one": "an admin can make it under Groups",
    "Run `door lockdown off` on that box.": "An admin can end the lockdown at that box.",
    "Run `site lockdown off` at the station.": "An admin can end the lockdown at the station.",
}
REASONS = {
    "match": "Recognised",
    "no_match": "Not recognised",
    "local_open": "Opened by an operator",
    "remote_open": "Opened from afar",
    "card_only": "By card alone",
    "expired": "Access has ended",
    "not_yet_valid": "Access has not begun",
    "outside_schedule": "Outside their hours",
    "wrong_door": "Not one of their doors",
    "locked_out": "Too many failed attempts",
    "no_vessels": "Blurred picture",
    "no_retina": "No retina in view",
}


def sentence(text: str) -> str:
    for command, console in IN_THE_CONSOLE.items():
        text = text.replace(command, console)
    is_file_name = "." in text.partition(":")[0].partition(" ")[0]
    return (text if is_file_name else text[:1].upper() + text[1:]) + "." * (not text.endswith((".", "?")))


def prose(text: str) -> Markup:
    """As a sentence, with commands set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(sentence(text)))))


def words(code: str) -> str:
    return code.replace("_", " ").capitalize()


def happening(record: dict[str, Any]) -> str:
    """An audit record's kind and reason."""
    kind, reason = record["kind"], record.get("reason")
    why = reason and (REASONS.get(reason) or words(reason))
    return str(why) if kind == "decision" and why else words(kind) + (f": {why.lower()}" if why else "")


def actor(text: str) -> str:
    return "root" if text == "uid 0" else text


def day(text: str) -> str:
    given = date.fromisoformat(text)
    return f"{given:%a} {given.day} {given:%b %Y}"


def moment(text: str) -> str:
    local = datetime.fromisoformat(text).astimezone()
    return f"{'Today' if local.date() == date.today() else f'{local.day} {local:%b %Y}'}, {local:%H:%M:%S}"


def limit(text: str, end_of_day: bool = False) -> str:
    typed = as_typed(text, end_of_day=end_of_day) or ""
    return moment(text) if "T" in typed else day(typed)


FILTERS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (prose, words, happening, actor, day, moment, limit)},
    "thousands": "{:,}".format,
}
