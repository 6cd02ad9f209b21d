import uuid
from datetime import UTC, datetime, timedelta

from tests.support.waiting import wait_until


def request(seconds=25, **fields):
    expires = datetime.now(UTC) + timedelta(seconds=seconds)
    return {"id": uuid.uuid4().hex, "expires": expires.isoformat(), **fields}


def send(client, name, body, device_id="front-door", **options):
    """Publish a request and return its answer."""
    answered = len(client.on(f"response/{name}"))
    client.publish(f"retinagate/{device_id}/request/{name}", body, **options)
    return wait_until(lambda: client.json(f"response/{name}")[answered:], "an answer")[0]
