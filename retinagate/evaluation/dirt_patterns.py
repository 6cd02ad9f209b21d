"""Draws each kind of dirt into a pattern, in which 255 covers the picture wholly. Levels run from 0 to 2."""

import cv2
import numpy as np
from numpy.random import Generator

from retinagate.recognition.picture.images import Array

SIDE = 1024  # px of a pattern, which is stretched over the frame


def specks(pattern: Array, level: int, rng: Generator) -> None:
    for x, y in rng.integers(60, SIDE - 60, ((15, 45, 150)[level], 2)).tolist():
        cv2.circle(pattern, (x, y), int(rng.integers(3, 15)), (rng.uniform(50, 150),), cv2.FILLED)
    cv2.GaussianBlur(pattern, (0, 0), rng.uniform(1.5, 4), pattern)


def film(pattern: Array, level: int, rng: Generator) -> None:
    """A faint grain over the whole frame: a film of fine dust, or a sensor's fixed noise."""
    grain = cv2.GaussianBlur(rng.standard_normal(pattern.shape, np.float32), (0, 0), rng.uniform(2.5, 5))
    pattern[:] = (grain / grain.std() + 1).clip(0) * (3, 7, 14)[level]


def _lines(pattern: Array, rng: Generator, count: int, curl: float, steps: tuple[int, int]) -> None:
    for _ in range(count):
        length = int(rng.integers(*steps))
        turns = np.convolve(rng.normal(0, curl, length + 7), np.ones(8) / 8, "valid")
        path = np.cumsum(10 * np.exp(1j * (rng.uniform(0, 2 * np.pi) + turns.cumsum())))
        path += complex(*rng.uniform(0.15 * SIDE, 0.85 * SIDE, 2)) - path.mean()
        _stroke(pattern, path, rng.uniform(60, 150), rng.integers(2, 6))
    _soften(pattern, rng)


def fibres(pattern: Array, level: int, rng: Generator) -> None:
    _lines(pattern, rng, (3, 7, 16)[level], curl=0.15, steps=(20, 70))


def grime(pattern: Array, level: int, rng: Generator) -> None:
    """Fibres in a film: the fibres pass for a vessel tree, and the film for the fine vessels between."""
    strands = np.zeros_like(pattern)
    fibres(strands, level, rng)
    film(pattern, level, rng)
    np.maximum(pattern, strands, out=pattern)


def scratches(pattern: Array, level: int, rng: Generator) -> None:
    _lines(pattern, rng, (1, 2, 5)[level], curl=0.005, steps=(60, 100))


def ring(pattern: Array, level: int, rng: Generator) -> None:
    x, y = rng.integers(int(0.45 * SIDE), int(0.55 * SIDE), 2).tolist()
    cv2.circle(pattern, (x, y), int(rng.integers(150, 380)), ((50, 100, 170)[level],), (14, 24, 40)[level])
    cv2.GaussianBlur(pattern, (0, 0), rng.uniform(3, 9), pattern)


def caption(pattern: Array, level: int, rng: Generator) -> None:
    for line in range((1, 2, 4)[level]):
        text = "".join(rng.choice(list("ABCDEFGHKMNRSTW0123456789 -:"), 24))
        cv2.putText(pattern, text, (150, 820 - 70 * line), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (255,), 3)


def long_fibres(pattern: Array, level: int, rng: Generator) -> None:
    _lines(pattern, rng, (3, 6, 12)[level], curl=0.08, steps=(70, 130))


def cloth_arcs(pattern: Array, level: int, rng: Generator) -> None:
    """The faint arcs that wiping leaves, around a few centres."""
    centres = _places(rng, 3, -0.2)
    for _ in range((15, 40, 90)[level]):
        turn = rng.uniform(0, 7) + np.linspace(0, rng.uniform(0.4, 1.6), 30)
        arc = rng.choice(centres) + rng.uniform(150, 750) * np.exp(1j * turn)
        _stroke(pattern, arc, rng.uniform(12, 40), rng.integers(2, 5))
    _soften(pattern, rng)


def cracks(pattern: Array, level: int, rng: Generator) -> None:
    """Jagged lines that fork and thin out, much as vessels do."""

    def grow(start: complex, heading: float, width: int) -> None:
        path = start + np.cumsum(14 * np.exp(1j * (heading + rng.normal(0, 0.2, 5 * width).cumsum())))
        _stroke(pattern, np.append(start, path), 30 + 15 * width, width)
        for side in (-1, 1)[: 2 * (width > 2)]:
            grow(rng.choice(path), heading + side * rng.uniform(0.3, 1), width - 1)

    for start in _places(rng, (1, 2, 4)[level], 0.25):
        grow(start, rng.uniform(0, 7), 5)
    _soften(pattern, rng)


def eyelashes(pattern: Array, level: int, rng: Generator) -> None:
    """Thick, blurred hairs that hang in from one side."""
    side = np.exp(1j * rng.uniform(0, 7))
    for across in rng.uniform(-0.4, 0.4, (4, 10, 22)[level]):
        along = np.linspace(0, rng.uniform(0.3, 0.8), 20)
        hair = 0.55 - along + 1j * (across + (across + rng.normal(0, 0.3)) * along**2)
        _stroke(pattern, SIDE * (hair * side + 0.5 + 0.5j), rng.uniform(40, 110), rng.integers(5, 12))
    cv2.GaussianBlur(pattern, (0, 0), rng.uniform(2, 4), pattern)


def fingerprint(pattern: Array, level: int, rng: Generator) -> None:
    radius = abs(_PLANE - _places(rng, 1, 0.3)[0]) + 25 * _cloud(rng, 6)
    ridges = np.sin(radius * 2 * np.pi / rng.uniform(14, 30)).clip(0)
    pattern[:] = ridges * (1 + 0.4 * _cloud(rng, 12)).clip(0) * (radius < 480) * (6, 12, 25)[level]


def fungus(pattern: Array, level: int, rng: Generator) -> None:
    """Colonies whose threads spread from a spore and fork, as on an old lens."""
    for spore in _places(rng, (1, 2, 4)[level], 0.2):
        tips, headings = np.full(6, spore), rng.uniform(0, 7, 6)
        for age in range(int(rng.integers(12, 22))):
            headings = headings + rng.normal(0, 0.25, len(tips))
            grown = tips + 13 * np.exp(1j * headings)
            for thread in np.column_stack([tips, grown]):
                _stroke(pattern, thread, 80 - 2 * age, 4 - age // 8)
            forks = rng.random(len(tips)) < 0.09
            tips, headings = np.append(grown, grown[forks]), np.append(headings, headings[forks] + 0.8)
    _soften(pattern, rng)


def crazing(pattern: Array, level: int, rng: Generator) -> None:
    """A coating that has broken into cells."""
    cells = cv2.Subdiv2D((0, 0, SIDE, SIDE))
    cells.insert(rng.uniform(0, SIDE - 1, ((8, 20, 50)[level], 2)).tolist())
    for corners in cells.getVoronoiFacetList([])[0]:
        edge = np.asarray(corners) @ [1, 1j]
        _stroke(pattern, np.append(edge, edge[0]), rng.uniform(30, 90), rng.integers(2, 5))
    _soften(pattern, rng)


def tide_marks(pattern: Array, level: int, rng: Generator) -> None:
    """The winding edges that drying water leaves."""
    depth = _cloud(rng, 7) + 0.15 * _cloud(rng, 25)
    for edge in rng.normal(0, 0.7, (1, 2, 3)[level]):
        shores, _ = cv2.findContours((depth > edge).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        cv2.drawContours(pattern, shores, -1, (rng.uniform(25, 80),), int(rng.integers(2, 6)))
    _soften(pattern, rng)


def lint(pattern: Array, level: int, rng: Generator) -> None:
    """Tangled balls of thread."""
    for middle in _places(rng, (2, 5, 12)[level], 0.1):
        waves = np.exp(1j * np.outer(np.linspace(0, 7, 200), rng.uniform(-6, 6, 5)))
        _stroke(pattern, middle + waves @ (rng.normal(0, 20, (5, 2)) @ [1, 1j]), rng.uniform(50, 120), 3)
    _soften(pattern, rng)


def frost(pattern: Array, level: int, rng: Generator) -> None:
    """Feathers of ice: a spine with barbs on both sides."""
    for root in _places(rng, (2, 5, 10)[level], 0.1):
        headings = np.exp(1j * (rng.uniform(0, 7) + rng.normal(0, 0.04) * np.arange(18)))
        spine = root + np.cumsum(22 * headings)
        _stroke(pattern, spine, 60, 4)
        for at, (joint, heading) in enumerate(zip(spine, headings, strict=True)):
            barb = heading * np.exp(1j * (-1) ** at) * (100 - 4 * at)
            _stroke(pattern, np.array([joint, joint + barb]), 40, 2)
    _soften(pattern, rng)


def gauze(pattern: Array, level: int, rng: Generator) -> None:
    """A slack weave in front of the lens."""
    weave = _PLANE * np.exp(1j * rng.uniform(0, 7)) + 10 * (_cloud(rng, 8) + 1j * _cloud(rng, 8))
    pitch = (200, 120, 70)[level] * rng.uniform(0.8, 1.2)
    pattern[(weave.real % pitch < 4) | (weave.imag % pitch < 4)] = rng.uniform(30, 80)
    _soften(pattern, rng)


def sensor_stripes(pattern: Array, level: int, rng: Generator) -> None:
    """Columns and rows of a sensor that are less sensitive than the rest."""
    columns, rows = (rng.exponential(size=SIDE // 4).repeat(4) ** 2 for _ in range(2))
    pattern[:] = ((columns + rows[:, None] / 2) * (1, 2, 4)[level]).clip(0, 200)


def honeycomb(pattern: Array, level: int, rng: Generator) -> None:
    """The cells of a fibre bundle or a protective grille."""
    edge = (160, 100, 55)[level] * rng.uniform(0.8, 1.2) * np.exp(1j * rng.uniform(0, 7))
    corners, cover = edge * np.exp(1j * np.pi / 3 * np.arange(4)), rng.uniform(30, 80)
    for row, column in np.ndindex(30, 30):
        middle = SIDE / 2 * (1 + 1j) + (row - 15) * corners[:2].sum() + (column - 15) * corners[1:3].sum()
        _stroke(pattern, middle + corners, cover, 3)
    _soften(pattern, rng)


def cobweb(pattern: Array, level: int, rng: Generator) -> None:
    """Spokes that leave one hub, as vessels leave the optic disc, and threads between them."""
    hub, spokes = _places(rng, 1, 0.2)[0], np.exp(1j * np.sort(rng.uniform(0, 2 * np.pi, (4, 8, 14)[level])))
    for spoke in spokes:
        _stroke(pattern, hub + np.array([0, 800 * spoke]), rng.uniform(40, 90), 3)
    for radius in rng.uniform(40, 600, (1, 3, 7)[level]):
        _stroke(pattern, hub + radius * spokes * rng.uniform(0.9, 1.1, len(spokes)), 35, 2)
    _soften(pattern, rng)


def scribbles(pattern: Array, level: int, rng: Generator) -> None:
    """Rows of loops, as from a pen on the cover."""
    time = np.linspace(0, 1, 400)
    for start in _places(rng, (1, 3, 7)[level], 0.15):
        loops = rng.uniform(15, 50) * np.exp(1j * rng.uniform(30, 90) * time) * (1 + 0.4 * np.sin(17 * time))
        line = (loops + 700 * (time - 0.5)) * np.exp(1j * rng.uniform(0, 7))
        _stroke(pattern, start + line, rng.uniform(40, 110), rng.integers(2, 5))
    _soften(pattern, rng)


def leaf_skeleton(pattern: Array, level: int, rng: Generator) -> None:
    """Dead leaves on the cover: a midrib, with curved veins that branch off to both sides."""
    along = np.linspace(0, 1, 24)
    for stalk in _places(rng, (1, 2, 4)[level], 0.15):
        heading, cover = np.exp(1j * rng.uniform(0, 7)), rng.uniform(40, 100)
        midrib = stalk + heading * rng.uniform(300, 600) * (along + 1j * rng.normal(0, 0.2) * along**2)
        _stroke(pattern, midrib, cover, 6)
        for at in range(2, 22, 2):
            side = 1j * (-1) ** (at // 2) * np.sin(rng.uniform(1, 2) * along)
            _stroke(pattern, midrib[at] + heading * (190 - 6 * at) * (along**2 + side), 0.8 * cover, 3)
    _soften(pattern, rng)


def drips(pattern: Array, level: int, rng: Generator) -> None:
    """The wandering trails of drops that ran down the cover and dried."""
    for start in _places(rng, (3, 8, 20)[level], 0.05):
        trail = start - 300j + np.cumsum(12j + 3 * np.convolve(rng.normal(0, 1, 65), np.ones(6), "valid"))
        _stroke(pattern, trail[: rng.integers(25, 60)], rng.uniform(25, 80), rng.integers(3, 9))
    _soften(pattern, rng)


_PLANE = np.asarray(np.arange(SIDE) + 1j * np.arange(SIDE)[:, None], np.complex64)


def ferns(pattern: Array, level: int, rng: Generator) -> None:
    """Dried salt, as from tears: curved stems with a comb of side shoots."""
    for root in _places(rng, (2, 5, 11)[level], 0.15):
        course, cover = (
            np.exp(1j * (rng.uniform(0, 7) + rng.normal(0, 0.1, 14).cumsum())),
            rng.uniform(40, 100),
        )
        stem = root + 25 * course.cumsum()
        _stroke(pattern, stem, cover, 3)
        for at, (fork, way) in enumerate(zip(stem, course, strict=True)):
            shoot = way * np.exp(1j * (-1) ** at) * rng.uniform(4, 9) * (15 - at)
            _stroke(pattern, np.array([fork, fork + shoot]), cover, 2)
    _soften(pattern, rng)


def scales(pattern: Array, level: int, rng: Generator) -> None:
    """Rows of arcs, as of an embossed cover or a film that peels."""
    radius, cover = (150, 90, 50)[level] * rng.uniform(0.8, 1.2), rng.uniform(30, 80)
    arc, turn = np.exp(1j * np.linspace(0, np.pi, 20)), np.exp(1j * rng.uniform(0, 7))
    for row, column in np.ndindex(40, 20):
        middle = 2 * (column - 10) + row % 2 + 1j * (row - 20)
        _stroke(pattern, SIDE / 2 * (1 + 1j) + turn * radius * (middle + arc), cover, 3)
    _soften(pattern, rng)


def _places(rng: Generator, count: int, margin: float) -> Array:
    return np.asarray(rng.uniform(margin * SIDE, (1 - margin) * SIDE, (count, 2)) @ [1, 1j])


def _cloud(rng: Generator, knots: int) -> Array:
    coarse = rng.standard_normal((knots, knots), np.float32)
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _stroke(pattern: Array, path: Array, cover: float, width: int | np.integer) -> None:
    points = np.column_stack([path.real, path.imag]).astype(np.int32)
    cv2.polylines(pattern, [points], False, (cover,), int(width), cv2.LINE_AA)


def _soften(pattern: Array, rng: Generator) -> None:
    cv2.GaussianBlur(pattern, (0, 0), rng.uniform(0.8, 2), pattern)
