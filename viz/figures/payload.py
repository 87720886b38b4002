"""The form in which a view travels to the scripts in `web/`: a JSON header, then raw numbers."""

import base64
import json
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import plotly

from .. import texts
from . import glossing, style

WEB = Path(__file__).parent.parent / "web"
PLOTLY = Path(plotly.__file__).parent / "package_data" / "plotly.min.js"

_IMPORT = re.compile(r'(?:from|import) "(\.[\w./-]+\.js)";')  # a JSDoc @import has no ";"


@dataclass(frozen=True, eq=False)
class Drawing:
    """What the view's script in `web/` draws. The header may hold NumPy arrays."""

    view: str
    header: Mapping[str, Any]
    body: bytes = b""

    def packed(self, language: str = "en", gloss: bool = False) -> bytes:
        """The bytes for `mount` in `main.js`, with the figures' own words in that language.

        With `gloss`, the header's `glosses` has the meaning of each Chinese label in it.
        """
        header = glossing.with_glosses(self.header, language) if gloss else self.header
        return pack(self.view, header, self.body, language)


@cache
def files(view: str) -> tuple[str, ...]:
    """Every script and style sheet that a view needs, so that a browser can fetch them at once.

    The view's own script comes first. A large view has a folder to itself.
    """
    scripts = [f"{view if (WEB / view).is_dir() else 'figures'}/{view}.js"]
    for name in scripts:  # the list grows as imports are found
        for address in _IMPORT.findall((WEB / name).read_text(encoding="utf-8")):
            imported = posixpath.normpath(posixpath.join(name, "..", address))
            if imported not in scripts:
                scripts.append(imported)
    styles = [name.removesuffix(".js") + ".css" for name in reversed(scripts)]
    return (*scripts, "common/style.css", *(name for name in styles if (WEB / name).exists()))


def figure_words(language: str) -> dict[str, str]:
    return texts.table(language, "explorer") | texts.table(language, "player")


def pack(view: str, header: Mapping[str, object], body: bytes = b"", language: str = "en") -> bytes:
    wording = figure_words(language)
    shared = {"view": view, "files": files(view), "wording": wording, "scale": style.SEQUENTIAL}
    header = {**shared, "glosses": {}, **header}
    text = json.dumps(header, allow_nan=False, default=_plotly_array).encode()
    text += b" " * (len(text) % 2)  # 16-bit numbers must start at an even offset
    return len(text).to_bytes(4, "little") + text + body


def _plotly_array(array: np.ndarray | np.generic) -> object:
    """Plotly reads arrays as base64, which is shorter and quicker than their digits."""
    if not array.ndim:
        return array.item()
    numbers = base64.b64encode(array.astype("<f4").tobytes()).decode()
    return {"dtype": "f4", "bdata": numbers, "shape": ",".join(map(str, array.shape))}
