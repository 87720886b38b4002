"""The form in which a view travels to the scripts in `web/`: a JSON header, then raw numbers."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import plotly

from . import style

WEB = Path(__file__).parent.parent / "web"
PLOTLY = Path(plotly.__file__).parent / "package_data" / "plotly.min.js"


@dataclass(frozen=True, eq=False)
class Drawing:
    """What `web/<view>.js` draws. The header may hold NumPy arrays."""

    view: str
    header: Mapping[str, Any]
    body: bytes = b""

    def packed(self) -> bytes:
        return pack(self.view, self.header, self.body)


def pack(view: str, header: Mapping[str, object], body: bytes = b"") -> bytes:
    header = {"view": view, "scale": style.SEQUENTIAL, **header}
    text = json.dumps(header, allow_nan=False, default=_plotly_array).encode()
    text += b" " * (len(text) % 2)  # 16-bit numbers must start at an even offset
    return len(text).to_bytes(4, "little") + text + body


def _plotly_array(array: np.ndarray) -> object:
    """Plotly reads arrays as base64, which is shorter and quicker than their digits."""
    if not array.ndim:
        return array.item()
    numbers = base64.b64encode(array.astype("<f4").tobytes()).decode()
    return {"dtype": "f4", "bdata": numbers, "shape": ",".join(map(str, array.shape))}
