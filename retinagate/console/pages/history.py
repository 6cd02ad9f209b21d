"""The audit trail of every door, as pages and as CSV."""

import io
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any

from flask import Blueprint, Response, g, render_template, request, stream_with_context
from flask.typing import ResponseReturnValue

from retinagate.access.audit import RECORD_FIELDS, Kind
from retinagate.access.decision import Outcome
from retinagate.console.daemon import ask
from retinagate.console.forms import showing_refusal
from retinagate.console.guards import needs
from retinagate.text import write_csv

page = Blueprint("history", __name__)

FILTERS = ("door", "user", "since", "since_time", "until", "until_time", "outcome", "kind")
COLUMNS = (*RECORD_FIELDS, "door")  # as `log --door all --csv`
PER_PAGE, PER_CALL = 50, 2000  # records on a page, and in each part of a download


@page.get("/history")
@needs("log.history")
def show() -> ResponseReturnValue:
    filters, found = _filters(), None
    with showing_refusal():
        found = ask("log.history", limit=PER_PAGE, cursor=request.args.get("cursor"), **_search(filters))
    shown = render_template(
        "history.html",
        found=found,
        filters=filters,
        doors=(found or ask("log.history", limit=1))["doors"],
        outcomes=list(Outcome),
        kinds=sorted(Kind),
    )
    return shown, 400 if "refusal" in g else 200


@page.get("/history.csv")
@needs("log.history")
def download() -> ResponseReturnValue:
    arguments = _search(_filters()) | {"newest_first": False, "limit": PER_CALL}

    def parts(found: dict[str, Any]) -> Iterator[str]:
        yield "\N{ZERO WIDTH NO-BREAK SPACE}" + _csv([COLUMNS])  # without it, Excel misreads UTF-8
        while True:
            yield _csv(map(record.get, COLUMNS) for record in found["records"])
            if not found["next"]:
                return
            found = ask("log.history", cursor=found["next"], **arguments)

    content = stream_with_context(parts(ask("log.history", **arguments)))
    return Response(
        content, mimetype="text/csv", headers={"Content-Disposition": "attachment; filename=history.csv"}
    )


def _filters() -> dict[str, Any]:
    return {name: text for name in FILTERS if (text := request.args.get(name, "").strip())}


def _search(filters: dict[str, Any]) -> dict[str, Any]:
    """A time of day belongs to its date, or else to today."""
    search = dict(filters)
    for end in ("since", "until"):
        if time := search.pop(f"{end}_time", None):
            search[end] = f"{search.get(end) or date.today()}T{time}"
    return search


def _csv(rows: Iterable[Iterable[object]]) -> str:
    write_csv(text := io.StringIO(), rows)
    return text.getvalue()
