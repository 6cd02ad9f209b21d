"""A door's answer when its station asks for audit records. The door keeps no note of what it has sent."""

from itertools import islice

from retinagate.site.wire.trail import BATCH, Entry, TrailBatch, TrailRequest
from retinagate.storage.store import Store


def batch_for(store: Store, request: TrailRequest) -> TrailBatch:
    """An altered record is left out, so the station sees a gap in its place."""
    chain, entries = store.audit.chain, []
    head, now = chain.mark, int(store.running_time)
    rows = filter(chain.is_authentic, chain.rows(request.after, "sequence <= ?", head[0]))
    for row in islice(rows, BATCH):
        (sequence, time, written, *fields, _), (previous, link) = row, chain.links(row)
        entries.append(Entry._make([previous, sequence, time, max(0, now - written), *fields, link]))
    through = (entries[-1].sequence, entries[-1].link) if len(entries) == BATCH else head
    return TrailBatch(nonce=request.nonce, entries=entries, through=through)
