"""What every picture source gives the door."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

from numpy.typing import NDArray

from retinagate.errors import UnusableImage

CameraState = Literal["starting", "ok", "ended", "missing", "hanging", "frozen"]


@dataclass(frozen=True)
class Frame:
    """An RGB or grey picture, or the reason why a file gave none."""

    image: NDArray[Any] | None
    taken: float  # monotonic s
    single: bool = False  # a whole attempt by itself, as a spooled file is
    refusal: UnusableImage | None = None
    as_delivered: NDArray[Any] | None = None  # before `aspect`, `rotate` and `mirror`, if any is set


@dataclass(frozen=True)
class CameraHealth:
    state: CameraState
    problem: str | None = None  # set exactly when the state is a fault; holds no secret
    fps: float = 0.0


class Camera(Protocol):
    def start(self) -> None:
        """Returns at once. A camera that is not there yet shows in `health`, and is tried again."""

    def next_frame(self, timeout: float) -> Frame | None:
        """The newest frame not yet given out. None means no news, not that the eye has left."""

    def health(self) -> CameraHealth: ...

    @property
    def alive(self) -> bool:
        """False when only a new process can mend it."""

    def stop(self) -> None: ...
