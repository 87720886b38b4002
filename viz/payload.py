"""The form in which a view travels to the scripts in `web/`: a JSON header, then raw numbers."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import plotly
import plotly.graph_objects as go

from . import style

WEB = Path(__file__).parent / "web"
PLOTLY = Path(plotly.__file__).parent / "package_data" / "plotly.min.js"


def pack(view: str, header: Mapping[str, object], body: bytes = b"") -> bytes:
    text = json.dumps({"view": view, "scale": style.SEQUENTIAL, **header}).encode()
    text += b" " * (len(text) % 2)  # 16-bit numbers must start at an even offset
    return len(text).to_bytes(4, "little") + text + body


def figure_json(figure: go.Figure) -> dict[str, Any]:
    """A figure to go inside another view's header."""
    return json.loads(figure.to_json(validate=False))


def figure_payload(figure: go.Figure) -> bytes:
    return pack("figure", {}, figure.to_json(validate=False).encode())
