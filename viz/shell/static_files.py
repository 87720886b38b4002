"""Scripts and styles: compressed once, and kept by the browser. A hall shares one access point."""

import asyncio
import gzip
import hashlib
from functools import cache
from pathlib import Path

import streamlit as st
from starlette.datastructures import Headers
from starlette.responses import Response

from ..figures.payload import PLOTLY, WEB

_STREAMLIT = Path(st.__file__).with_name("static")
_TYPES = {".js": "text/javascript", ".css": "text/css"}


@cache
def _own() -> dict[str, Path]:
    files = {path.relative_to(WEB).as_posix(): path for path in WEB.glob("*/*")}
    return files | {"plotly.js": PLOTLY}


@cache
def folder() -> str:
    """Where our own files are served. Its name changes whenever one of them does."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for _, path in sorted(_own().items())))
    return f"lab/{digest.hexdigest()[:12]}"


@cache
def _by_address() -> dict[str, Path]:
    files = {f"/{folder()}/{name}": path for name, path in _own().items()}
    files |= {f"/{p.relative_to(_STREAMLIT).as_posix()}": p for p in _STREAMLIT.glob("static/*/*")}
    return {address: path for address, path in files.items() if path.suffix in _TYPES}


@cache
def _compressed(path: Path) -> bytes:
    return gzip.compress(path.read_bytes(), compresslevel=6)


async def answer(address: str, asked: Headers) -> Response | None:
    """None if this is not one of those files."""
    path = _by_address().get(address)
    if path is None:
        return None
    headers = {"Cache-Control": "public, max-age=31536000, immutable", "Vary": "Accept-Encoding"}
    if "gzip" in asked.get("accept-encoding", ""):
        headers["Content-Encoding"] = "gzip"
        content = await asyncio.to_thread(_compressed, path)
    else:
        content = await asyncio.to_thread(path.read_bytes)
    return Response(content, headers=headers, media_type=_TYPES[path.suffix])
