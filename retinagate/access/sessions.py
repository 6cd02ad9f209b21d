"""Who is signed in, and who must wait after wrong guesses. Only memory holds it. Times are monotonic."""

import hashlib
import secrets
import threading
from dataclasses import dataclass

from retinagate.access.operator import Operator
from retinagate.access.person import name_key

IDLE = 30 * 60  # s without a call, after which a session ends
LIFETIME = 12 * 3600  # s: a long shift
SESSIONS_EACH = 20  # of one operator; a further one ends the oldest

FREE_GUESSES = 5
FIRST_WAIT, LONGEST_WAIT = 30, 300  # s; doubled by each further wrong guess
GUESSES_KEPT = 3600  # s after the last one


@dataclass
class _Session:
    operator: Operator
    began: float
    used: float

    def is_over(self, now: float) -> bool:
        return now - self.used >= IDLE or now - self.began >= LIFETIME


class Sessions:
    def __init__(self) -> None:
        self._by_digest: dict[bytes, _Session] = {}
        self._lock = threading.Lock()

    def begin(self, operator: Operator, now: float) -> str:
        token = secrets.token_urlsafe(32)
        with self._lock:
            live = {digest: each for digest, each in self._by_digest.items() if not each.is_over(now)}
            live[_digest(token)] = _Session(operator, now, now)
            for digest in [each for each in live if live[each].operator == operator][:-SESSIONS_EACH]:
                del live[digest]
            self._by_digest = live
        return token

    def use(self, token: str, now: float) -> Operator | None:
        """The operator as they were when they signed in."""
        with self._lock:
            session = self._by_digest.get(_digest(token))
            if session is None or session.is_over(now):
                return None
            session.used = now
            return session.operator

    def end(self, token: str) -> None:
        with self._lock:
            self._by_digest.pop(_digest(token), None)


class Guesses:
    """Counts for unknown names too, so that a wait does not show which names exist."""

    def __init__(self) -> None:
        self.turn = threading.Lock()  # held around every use
        self._wrong: dict[bytes, tuple[int, float]] = {}  # how many in a row, and the last one's time

    def wait(self, name: str, now: float) -> float:
        """Seconds until this name may be tried again."""
        count, last = self._wrong.get(_digest(name_key(name)), (0, now))
        if count < FREE_GUESSES:
            return 0
        return max(0.0, last + min(FIRST_WAIT << (count - FREE_GUESSES), LONGEST_WAIT) - now)

    def note(self, name: str, now: float, *, right: bool) -> None:
        self._wrong = {key: each for key, each in self._wrong.items() if now - each[1] < GUESSES_KEPT}
        count, _ = self._wrong.pop(key := _digest(name_key(name)), (0, now))
        if not right:
            self._wrong[key] = count + 1, now


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()
