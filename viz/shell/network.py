"""The server's listening socket, and the addresses under which others can reach this computer."""

import gc
import ipaddress
import re
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

# The adapters of containers, virtual machines and VPNs, as Linux, macOS and Windows name them.
_VIRTUAL = re.compile(
    r"^(docker|br-|bridge|veth|virbr|vbox|vm|u?tun|tap|wg|zt)|virtual|tailscale|vpn|wireguard",
    re.IGNORECASE,
)


def listen(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    both = address == "::" and socket.has_dualstack_ipv6()
    try:
        return socket.create_server((address, port), family=family, dualstack_ipv6=both)
    except OSError as error:
        raise OSError(f"cannot listen on {address} port {port}: {error.strerror}") from error


def move_listener(old_port: int, address: str, port: int) -> None:
    """Make the socket object that listens on `old_port` listen elsewhere.

    Streamlit hands that object to uvicorn, which accepts on it only once the app has started.
    """
    (listener,) = [each for each in gc.get_objects() if _listens_on(each, old_port)]
    listener.close()
    socket.socket.__init__(listener, fileno=listen(address, port).detach())
    listener.setblocking(False)


def _listens_on(candidate: object, port: int) -> bool:
    if type(candidate) is not socket.socket or candidate.type != socket.SOCK_STREAM:
        return False
    with suppress(OSError):  # it is closed, or was never bound
        return candidate.family != getattr(socket, "AF_UNIX", None) and (
            candidate.getsockname()[1] == port
        )
    return False


def is_loopback(name: str) -> bool:
    return name in ("localhost", "::1") or name.startswith("127.")


def own_addresses() -> list[str]:
    """This computer's IPv4 addresses, the likeliest for a phone first. No packet is sent.

    A container's addresses lead nowhere from outside, so it has none.
    """
    if Path("/.dockerenv").exists() or Path("/run/.containerenv").exists():
        return []
    up = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    adapters = {
        entry.address: name
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up and entry.family == socket.AF_INET
    }
    return ranked(adapters, default_routes(_routing_table()))


def ranked(adapters: Mapping[str, str], routes: Sequence[str]) -> list[str]:
    """`adapters` has each address with its adapter's name. `routes` has addresses or names."""

    def rank(address: str) -> tuple[bool, int]:
        name = adapters[address]
        places = [i for i, route in enumerate(routes) if route in (address, name)]
        # With Hyper-V's external switch, the real network is on an adapter named vEthernet.
        is_real = bool(places) and name.startswith("vEthernet")
        return bool(_VIRTUAL.search(name)) and not is_real, min(places, default=len(routes))

    parsed = map(ipaddress.ip_address, adapters)
    return sorted((str(a) for a in parsed if not a.is_loopback and not a.is_link_local), key=rank)


def default_routes(table: str) -> list[str]:
    """The adapters, by name or by address, that a routing table's default routes go through."""
    found = []
    for line in table.splitlines():
        match line.split():
            case [name, "00000000", _, _, _, _, metric, "00000000", *_]:  # Linux
                found.append((int(metric), name))
            case ["0.0.0.0", "0.0.0.0", _, address, metric] if metric.isdigit():  # Windows
                found.append((int(metric), address))
            case ["default", _, _, name, *_]:  # macOS, whose best route comes first
                found.append((len(found), name))
    return [adapter for _, adapter in sorted(found)]


def _routing_table() -> str:
    with suppress(OSError, subprocess.TimeoutExpired):
        if sys.platform == "linux":
            return Path("/proc/net/route").read_text(encoding="utf-8")
        printed = subprocess.run(["netstat", "-rn"], capture_output=True, timeout=5).stdout
        return printed.decode("ascii", errors="replace")
    return ""
