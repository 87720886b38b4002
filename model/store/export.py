"""Traces as files: JSON and NPZ hold every head and can be opened again; CSV holds one map."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..errors import LabError
from ..text.tokens import Token
from ..trace import SITES, AttentionMap, Trace, axes

FORMAT = 1


@dataclass(frozen=True, eq=False)
class SavedTrace:
    """The part of a trace that its file holds."""

    model: str
    source: tuple[Token, ...]
    target: tuple[Token, ...]
    following: tuple[Token, ...]
    output: str
    finished: bool
    attention: Mapping[str, AttentionMap]


class _StoredTrace(msgspec.Struct):
    """What a file must hold. The weights stay arrays or lists, for NumPy to check."""

    model: str
    source: list[str]
    target: list[str]
    following: list[str]
    source_ids: list[int]
    target_ids: list[int]
    following_ids: list[int]
    output: str
    finished: bool
    attention: dict[str, Any]
    allowed: dict[str, Any]


def _description(trace: Trace) -> dict[str, Any]:
    fields: dict[str, Any] = {"format": FORMAT, "model": trace.model}
    for name in ("source", "target", "following"):
        tokens = getattr(trace, name)
        fields[name] = [token.label for token in tokens]
        fields[f"{name}_ids"] = [token.id for token in tokens]
    return fields | {"output": trace.output, "finished": trace.finished}


def to_json(trace: Trace) -> str:
    """Weights are indexed [layer][head][query][key], and `allowed` [layer][query][key]."""

    def by_kind(part: str, kind: type) -> str:  # a layer at a time, to spare memory
        entries = []
        for name, attention in trace.attention.items():
            layers = (layer.astype(kind).round(8).tolist() for layer in getattr(attention, part))
            text = ",".join(json.dumps(layer, separators=(",", ":")) for layer in layers)
            entries.append(f'"{name}": [{text}]')
        return "{" + ", ".join(entries) + "}"

    head = json.dumps(_description(trace), ensure_ascii=False).removesuffix("}")
    return (
        f'{head}, "attention": {by_kind("weights", float)}, "allowed": {by_kind("allowed", int)}}}'
    )


def to_npz(trace: Trace) -> bytes:
    arrays = {name: np.array(value) for name, value in _description(trace).items()}
    for kind, attention in trace.attention.items():
        arrays[kind], arrays[f"{kind}_allowed"] = attention.weights, attention.allowed
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


def to_csv(values: np.ndarray, rows: Sequence[str], columns: Sequence[str]) -> bytes:
    """Each label starts with its position, so no spreadsheet takes it for a formula or a date."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["query \\ key", *(f"[{i}] {label}" for i, label in enumerate(columns))])
    for i, (label, row) in enumerate(zip(rows, values, strict=True)):
        writer.writerow([f"[{i}] {label}", *(f"{value:.6f}" for value in row)])
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to read Chinese


def save_trace(trace: Trace, path: Path | str) -> None:
    """Write `.json` or `.npz`, by the file's ending."""
    path = Path(path)
    if path.suffix.lower() not in (".json", ".npz"):
        raise LabError(f"a trace is saved as .json or .npz, not as {path.name}")
    path.write_bytes(to_npz(trace) if path.suffix.lower() == ".npz" else to_json(trace).encode())


def load_trace(path: Path | str) -> SavedTrace:
    """Open a file from `save_trace`, from the `trace` command or from the app."""
    data = Path(path).read_bytes()
    try:
        return _saved_trace(_read_npz(data) if data.startswith(b"PK") else json.loads(data))
    except Exception as error:  # a damaged archive fails in a dozen ways, in zipfile and in NumPy
        raise LabError(f"{path} is not a trace that can be opened: {error}") from error


def _saved_trace(entries: dict[str, Any]) -> SavedTrace:
    if entries["format"] != FORMAT:
        raise ValueError(f"it has format {entries['format']}, and this release reads {FORMAT}")
    stored = msgspec.convert(entries, _StoredTrace)
    source = _tokens(stored.source_ids, stored.source)
    target = _tokens(stored.target_ids, stored.target)
    following = _tokens(stored.following_ids, stored.following)
    attention = {}
    for kind, numbers in stored.attention.items():
        weights = np.asarray(numbers, np.float32)
        allowed = np.asarray(stored.allowed[kind], bool)
        seen = AttentionMap(weights, allowed, *axes(kind, source, target, following))
        shape = len(weights), len(seen.rows), len(seen.columns)
        if kind not in SITES or not weights[:, 0].shape == allowed.shape == shape:
            raise ValueError(f"its {kind} weights do not fit its tokens")
        if not ((weights >= 0) & (weights <= 1.001)).all():
            raise ValueError(f"its {kind} weights do not lie between 0 and 1")
        attention[kind] = seen
    return SavedTrace(
        stored.model, source, target, following, stored.output, stored.finished, attention
    )


def _tokens(ids: list[int], labels: list[str]) -> tuple[Token, ...]:
    return tuple(Token(token_id, label) for token_id, label in zip(ids, labels, strict=True))


def _read_npz(data: bytes) -> dict[str, Any]:
    with np.load(io.BytesIO(data)) as file:
        kinds = [kind for kind in SITES if kind in file]
        stored = {name: file[name].tolist() for name in file if not name.startswith(tuple(SITES))}
        stored["attention"] = {kind: file[kind] for kind in kinds}
        stored["allowed"] = {kind: file[f"{kind}_allowed"] for kind in kinds}
    return stored
