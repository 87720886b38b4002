"""The limit on how deeply a user's JSON or XML may be nested. Parsers recurse, and would crash."""

import re

import numpy as np

from .errors import LabError

MOST_LEVELS = 50

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def too_deep(name: object) -> LabError:
    message = f"{name} is nested more than {MOST_LEVELS} levels deep, which is the limit"
    return LabError(message, "deep_file", name=str(name), limit=MOST_LEVELS)


def check_json_depth(data: bytes, name: object) -> None:
    brackets = np.frombuffer(_STRING.sub(b"", data).translate(None, _NOT_BRACKETS), np.uint8)
    steps = np.where(np.isin(brackets, list(b"[{")), np.int8(1), np.int8(-1))
    if steps.cumsum(dtype=np.int32).max(initial=0) > MOST_LEVELS:
        raise too_deep(name)
