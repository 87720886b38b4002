"""The link that a class should open, and its QR code."""

import ipaddress
import socket
from functools import lru_cache
from urllib.parse import urlsplit

import psutil
import segno
import streamlit as st

from ..figures.markup import tag

_BRIDGES = ("docker", "br-", "veth", "vEthernet", "vm", "virbr")  # of containers and machines


def base_path() -> str:
    """Streamlit's `server.baseUrlPath` as the start of a path: empty, or like `/lab`."""
    name = st.get_option("server.baseUrlPath").strip("/")
    return f"/{name}" if name else ""


def server_link() -> str:
    """On all interfaces, it names this computer's place on its network."""
    host = _listening_on()
    if host in ("0.0.0.0", "::"):
        host = _network_address()
    if ":" in host:
        host = f"[{host}]"
    return f"http://{host}:{st.get_option('server.port')}{base_path()}"


def show_class_link(enlarge: str) -> None:
    """Only if the app is served beyond this computer."""
    seen = urlsplit(st.context.url or "")
    if seen.hostname and not _is_loopback(seen.hostname) and seen.hostname != "0.0.0.0":
        link = f"{seen.scheme}://{seen.netloc}{base_path()}"
    elif not _is_loopback(_listening_on()):
        link = server_link()
    else:
        return
    code = tag("div", tag("img", src=_qr_code(link), alt=link), tag("b", link), class_="lab-share")
    st.html(code)
    st.popover(enlarge, width="stretch").html(code, width=420)


def _listening_on() -> str:
    return st.get_option("server.address") or "0.0.0.0"


def _is_loopback(name: str) -> bool:
    return name in ("localhost", "::1") or name.startswith("127.")


def _network_address() -> str:
    up = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    found = [
        (name.startswith(_BRIDGES), entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up
        and entry.family == socket.AF_INET
        and not _is_loopback(entry.address)
        and not ipaddress.ip_address(entry.address).is_link_local
    ]
    return min(found, key=lambda each: each[0], default=(False, "localhost"))[1]  # bridges last


@lru_cache(8)
def _qr_code(link: str) -> str:
    return str(segno.make(link, micro=False).png_data_uri(scale=12, border=2))
