"""One HTML file that holds its own scripts, styles and data, and so makes no request."""

import base64
import gzip
import html
import json
import re
from collections.abc import Iterable, Mapping
from string import Template

from .markup import Markup, tag
from .payload import WEB, files

_TYPES = {"js": "text/javascript", "css": "text/css"}
_RELATIVE = re.compile(r'(?<=["`])(\.\.?)/(?=[\w$])')  # as in `from "./map.js"`


def document(
    entry: str,
    *,
    title: str,
    body: Markup,
    data: Mapping[str, bytes],
    views: Iterable[str] = (),
    language: str = "en",
) -> str:
    """A page that runs `entry`'s script, which may mount `views` and read `data` by name."""
    own = files(entry)
    needed = dict.fromkeys([*own, *(name for view in sorted(views) for name in files(view))])
    blocks = (
        tag(
            "script", _base64(gzip.compress(content, 6, mtime=0)), type="text/plain", id=f"data-{n}"
        )
        for n, content in data.items()
    )
    return Template(_read("common/page.html")).substitute(
        language=html.escape(language),
        title=html.escape(title),
        style="\n".join(_read(name) for name in own if name.endswith(".css")),
        imports=json.dumps({"imports": {f"lab/{name}": _data_url(name) for name in needed}}),
        body=body,
        data="\n".join(blocks),
        entry=own[0],
    )


def _data_url(name: str) -> str:
    """A script at a data URL has no folder, so its imports go through the page's import map."""
    folders = {".": f"lab/{name.partition('/')[0]}/", "..": "lab/"}
    source = _RELATIVE.sub(lambda match: folders[match[1]], _read(name))
    return f"data:{_TYPES[name.rpartition('.')[2]]};charset=utf-8;base64,{_base64(source.encode())}"


def _read(name: str) -> str:
    return (WEB / name).read_text(encoding="utf-8")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
