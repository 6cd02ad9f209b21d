"""Where the console listens, and the names to which it answers."""

import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Self

from retinagate.errors import UsageError

DEFAULT = "127.0.0.1:8480"

_HOST_AND_PORT = re.compile(r"(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d{1,5}))?", re.ASCII)


@dataclass(frozen=True)
class Address:
    host: IPv4Address | IPv6Address
    port: int  # 0 takes any that is free
    names: tuple[str, ...]
    uses_tls: bool

    @classmethod
    def parse(cls, listen: str, names: Iterable[str] = (), *, has_certificate: bool = False) -> Self:
        name, port = _split(listen)
        host = as_ip("127.0.0.1" if name == "localhost" else name)
        if host is None or port is None or port > 65535:
            raise UsageError(
                f"{listen!r} is not an IP address and a port, such as 0.0.0.0:8480 or [::1]:8480."
            )
        given = [each.strip().lower() for each in names]
        for each in given:
            if not (as_ip(each) or re.fullmatch(r"[\w.-]{1,253}", each, re.ASCII)):
                raise UsageError(f"{each!r} is not a host name. Give it with no scheme and no port.")
        own = [] if host.is_loopback else [box := socket.gethostname().lower(), f"{box}.local"]
        every = tuple(dict.fromkeys([*given, *own, "localhost"]))
        return cls(host, port, every, has_certificate or not host.is_loopback)

    def answers_to(self, host_header: str) -> bool:
        """A foreign site can point its own name at this box, but it cannot pass for an IP address."""
        name, _ = _split(host_header)
        ip = as_ip(name)
        return name in self.names or bool(ip and (ip.is_loopback or not self.host.is_loopback))

    def is_this_box(self, client: str) -> bool:
        ip = as_ip(client)
        return bool(ip and (ip.is_loopback or ip == self.host))

    def url(self, port: int) -> str:
        host = f"[{self.host}]" if self.host.version == 6 else self.host
        shown = self.names[0] if self.host.is_unspecified else host
        return f"{'https' if self.uses_tls else 'http'}://{shown}:{port}/"


def as_ip(text: str) -> IPv4Address | IPv6Address | None:
    try:
        ip = ip_address(text)
    except ValueError:
        return None
    return (isinstance(ip, IPv6Address) and ip.ipv4_mapped) or ip


def _split(text: str) -> tuple[str, int | None]:
    found = _HOST_AND_PORT.fullmatch(text.strip().lower())
    return (found[1] or found[2], int(found[3]) if found[3] else None) if found else ("", None)
