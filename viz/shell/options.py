"""What the host chose when starting the app."""

import ipaddress
import socket
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Host:
    models: tuple[str, ...] = ()
    any_model: bool = False


host = Host()


def is_loopback(name: str) -> bool:
    return name in ("localhost", "::1") or name.startswith("127.")


def address(listening_on: str, port: int) -> str:
    """The link to give out. On all interfaces, it names this computer's place on its network."""
    if listening_on in ("0.0.0.0", "::"):
        up = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
        found = [
            (name.startswith(("docker", "br-", "veth", "vEthernet", "vm", "virbr")), entry.address)
            for name, entries in psutil.net_if_addrs().items()
            for entry in entries
            if name in up
            and entry.family == socket.AF_INET
            and not is_loopback(entry.address)
            and not ipaddress.ip_address(entry.address).is_link_local
        ]
        # Bridges of containers and virtual machines come last.
        listening_on = min(found, key=lambda each: each[0], default=(False, "localhost"))[1]
    return (
        f"http://[{listening_on}]:{port}"
        if ":" in listening_on
        else f"http://{listening_on}:{port}"
    )
