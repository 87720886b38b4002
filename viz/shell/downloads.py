"""The URL of each file that a page offers, and the route that sends it from disk."""

import asyncio
import hashlib
import secrets
import tempfile
import weakref
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import streamlit as st
from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response

from . import host
from .runner.messages import Request

_SECRET = secrets.token_bytes(16)
_KEPT_IN_A_SESSION = 40


@dataclass(frozen=True)
class _Offer:
    request: Request
    file_name: str
    owner: str | None  # the cookie that it is for, if it comes from a visitor's own model


# Sessions own their offers, so nothing that other visitors do can take one away.
_offers: weakref.WeakValueDictionary[str, _Offer] = weakref.WeakValueDictionary()


def url(request: Request, file_name: str) -> str:
    """Where the browser gets one of the files of the page that `request` recorded."""
    owner = st.context.cookies.get(host.COOKIE) if request.model.trained else None
    offer = _Offer(request, file_name, owner)
    token = hashlib.blake2s(ascii(offer).encode(), key=_SECRET).hexdigest()[:32]
    kept = st.session_state.setdefault("offers", OrderedDict())
    kept[token] = _offers.setdefault(token, offer)
    kept.move_to_end(token)
    if len(kept) > _KEPT_IN_A_SESSION:
        kept.popitem(last=False)
    return f"api/files/{token}/{quote(file_name, safe='')}"


async def answer(token: str, cookie: str | None) -> Response:
    offer = _offers.get(token)
    if offer is None or offer.owner not in (None, cookie):
        return Response(status_code=404)
    path = Path(tempfile.gettempdir()) / f"attention-lab-{secrets.token_hex(8)}"
    await asyncio.wrap_future(host.running.pages.write(offer.request, offer.file_name, path))
    return FileResponse(path, filename=offer.file_name, background=BackgroundTask(path.unlink))
