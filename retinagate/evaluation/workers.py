"""Extraction and comparison in bulk, on all cores, with a progress bar."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from rich.console import Console
from rich.progress import track

from retinagate.errors import UnusableImage
from retinagate.evaluation.conditions import Change
from retinagate.evaluation.dataset import Pair
from retinagate.recognition.extraction import trace_vessels
from retinagate.recognition.model import shipped_model
from retinagate.recognition.network import Network
from retinagate.recognition.picture.images import as_frame, read_image, to_eight_bits
from retinagate.recognition.runtime import use_one_thread
from retinagate.recognition.template import Template

T = TypeVar("T")
Extracted = bytes | UnusableImage  # a stored template, or why there is none

PAIRS_PER_TASK = 1000
TEMPLATES_PER_TASK = 400  # each takes half a megabyte while in use


class Workers:
    def __init__(self) -> None:
        self._cores = len(os.sched_getaffinity(0))
        self._pool = ProcessPoolExecutor(self._cores, multiprocessing.get_context("spawn"), use_one_thread)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def map(self, label: str, work: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
        console = Console(stderr=True)
        results = self._pool.map(work, items, chunksize=max(1, min(16, len(items) // 64)))
        return list(
            track(
                results, label, len(items), console=console, transient=True, disable=not console.is_terminal
            )
        )

    def extract(
        self, paths: Sequence[Path], change: Change | None = None, network: Network | None = None
    ) -> list[Extracted]:
        """`network` takes the place of the shipped vessel network."""
        return self.map("Extracting", partial(extract_file, change, network), paths)

    def pairs(
        self,
        work: Callable[[Template, Template], T],
        enrolled: Sequence[Extracted],
        probes: Sequence[Extracted],
        pairs: Sequence[Pair],
    ) -> list[T | None]:
        """`work` on each pair; None where either picture was refused."""
        size = max(1, min(PAIRS_PER_TASK, len(pairs) // (2 * self._cores)))
        tasks: list[list[tuple[Extracted, Extracted]]] = []
        used: set[int] = set()
        for a, b in pairs:
            if not tasks or len(tasks[-1]) == size or len(used) >= TEMPLATES_PER_TASK:
                tasks.append([])
                used.clear()
            tasks[-1].append((enrolled[a], probes[b]))
            used.update((a, b))
        return [result for done in self.map("Comparing", partial(_on_pairs, work), tasks) for result in done]


def extract_file(change: Change | None, network: Network | None, path: Path) -> Extracted:
    try:
        frame = as_frame(change(to_eight_bits(read_image(path))) if change else path)
        return trace_vessels(frame, network or shipped_model().networks.vessels).template().to_bytes()
    except UnusableImage as refusal:
        return refusal


def _on_pairs(
    work: Callable[[Template, Template], T], task: list[tuple[Extracted, Extracted]]
) -> list[T | None]:
    stored = {one for pair in task for one in pair if isinstance(one, bytes)}
    templates = {one: Template.from_bytes(one) for one in stored}
    return [
        work(templates[a], templates[b]) if isinstance(a, bytes) and isinstance(b, bytes) else None
        for a, b in task
    ]
