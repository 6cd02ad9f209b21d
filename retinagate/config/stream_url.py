"""A network camera's URL as people type it, with the password as it is."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote

PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}

_HOST = r"(?P<host>[\w.\-]+|\[[\w:.%]+\])(?::(?P<port>\d*))?(?P<path>[/?#].*)?"
# A login ends before the first / or ?, as the standard says. If that leaves no host, it ends at the last @.
_READINGS = (rf"(?P<login>[^/?]*)@{_HOST}", rf"(?P<login>){_HOST}", rf"(?P<login>.*)@{_HOST}")


@dataclass(frozen=True)
class StreamUrl:
    scheme: str
    login: str = field(repr=False)
    host: str = field(repr=False)
    port: str = field(repr=False)
    path: str = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> "StreamUrl":
        scheme, _, rest = url.partition("://")
        for reading in _READINGS:
            if found := re.fullmatch(reading, rest):
                return cls(scheme, **found.groupdict(""))
        raise ValueError("must name a host, as in rtsp://USER:PASSWORD@HOST:PORT/PATH")

    @property
    def full(self) -> str:
        """With the login escaped, and a # in the query too: cameras also take passwords there."""
        path, mark, query = self.path.partition("?")
        login = f"{quote(self.login, safe='%:')}@" if self.login else ""
        return f"{self.scheme}://{login}{self._place}{path}{mark}{query.replace('#', '%23')}"

    @property
    def label(self) -> str:
        return f"{self.scheme}://{'...' if self.is_ambiguous else self._place}"

    @property
    def is_ambiguous(self) -> bool:
        """What was read as the host may be a part of the password."""
        return "@" in self.path

    @property
    def uses_tls(self) -> bool:
        return self.scheme in ("rtsps", "https")

    @property
    def address(self) -> tuple[str, int]:
        return self.host.strip("[]"), int(self.port or PORTS[self.scheme])

    @property
    def _place(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host
