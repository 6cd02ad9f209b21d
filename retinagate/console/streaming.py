"""Passes a running call's events to the browser as lines of JSON. Nothing of them is kept."""

import json
import secrets
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import chain
from typing import Any

from flask import Response, current_app, session, stream_with_context

from retinagate.console.daemon import TICK
from retinagate.console.wording import sentence
from retinagate.errors import RetinagateError

Json = dict[str, Any]

QUESTION_SECONDS = 290  # a little less than the daemon waits

_questions: dict[tuple[str, str], threading.Event] = {}  # by session and id


def relay(messages: Generator[Json, None, None], finish: Callable[[Any], Json] = lambda _: {}) -> Response:
    """The last event is `done` or `failed`. A browser that leaves hangs up, which frees the camera."""
    token = session["token"]

    def events(first: Json) -> Iterator[str]:
        try:
            with closing(messages):
                for message in chain([first], messages):
                    _require_running()
                    if not message:
                        yield _line({"event": "waiting"})
                    elif "say" in message:
                        yield message["say"] + "\n"
                    elif "ask" in message:
                        yield from _until_agreed(token, message["ask"])
                    else:
                        yield _line({"event": "done", **finish(message["result"])})
        except RetinagateError as error:
            yield _line({"event": "failed", "text": sentence(str(error))})

    # The first message is awaited here, since uploads are closed when the route returns.
    return Response(stream_with_context(events(next(messages))), mimetype="application/x-ndjson")


def agree(question_id: str) -> bool:
    """False unless this session is being asked that question."""
    if agreed := _questions.get((session["token"], question_id)):
        agreed.set()
    return agreed is not None


def _require_running() -> None:
    if current_app.config["STOPPING"].is_set():
        raise RetinagateError("The console is stopping.")


def _line(event: Json) -> str:
    return json.dumps(event) + "\n"


def _until_agreed(token: str, question: str) -> Iterator[str]:
    key = token, secrets.token_hex(8)
    agreed = _questions[key] = threading.Event()
    try:
        yield _line({"event": "question", "id": key[1], "text": question})
        for _ in range(round(QUESTION_SECONDS / TICK)):
            if agreed.wait(TICK):
                return
            _require_running()
            yield _line({"event": "waiting"})
        raise RetinagateError("Nothing was saved, since nobody answered the question.")
    finally:
        del _questions[key]
