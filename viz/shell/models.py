"""The models that visitors share, and the picker that chooses among them."""

import json
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st
from cachetools import LRUCache

from attention_lab import model
from attention_lab.model.backends.loading import BUNDLED, BUNDLED_FOLDER, hub_installed
from attention_lab.model.backends.native import NativeBackend
from attention_lab.model.train import toy

from . import draw, options, state, texts, widgets

MOST_LOADED = 3  # besides the bundled model

t = texts.scope("models")
CATALOGUE = texts.read(texts.ASSETS / "examples.toml") | {
    "hub": texts.read(texts.ASSETS / "models.toml")
}


@dataclass
class Loading:
    future: Future[model.Backend] = field(default_factory=Future)
    done: int = 0
    total: int = 0


_shelf: LRUCache[str, Loading] = LRUCache(MOST_LOADED)
_arriving: dict[str, Loading] = {}
_lock = threading.RLock()
_loader = ThreadPoolExecutor(1)


@cache
def _bundled() -> model.Backend:
    return model.load()


def bundled() -> model.Backend:
    with _lock:
        return _bundled()


@cache
def measurements() -> dict[str, Any]:
    """What benchmarks/quality.py found for the bundled model."""
    return json.loads((BUNDLED_FOLDER / "measurements.json").read_bytes())


def request(name: str) -> Loading:
    """Start loading a model, unless it is loaded or on its way. A failure displaces nothing."""
    with _lock:
        if found := _shelf.get(name) or _arriving.get(name):
            return found
        if len(_arriving) >= MOST_LOADED:
            raise model.LabError("other models are still loading", "loading_others")
        loading = _arriving[name] = Loading()

        def progress(done: int, total: int) -> None:
            loading.done, loading.total = done, total

        def load() -> model.Backend:
            try:
                backend = model.load(name, progress)
                with _lock:
                    _shelf[name] = loading
                return backend
            finally:
                with _lock:
                    del _arriving[name]

        loading.future = _loader.submit(load)
        return loading


def own_model() -> NativeBackend | None:
    """The last model that this visitor finished training."""
    if (job := st.session_state.get("job")) and job[0].progress.result:
        st.session_state["own_model"] = job[0].progress.result
    return st.session_state.get("own_model")


def _offered() -> dict[str, str]:
    """Name → label."""
    offered = {name: Path(name).name or name for name in options.host.models}
    offered[BUNDLED] = t("bundled")
    for name, entry in CATALOGUE["hub"].items():
        key = "download" if hub_installed() else "needs_extra"
        offered[name] = t(key, name=entry["label"], size=entry["megabytes"])
    if own_model():
        offered[toy.NAME] = t("mine")
    return offered


def _get(name: str) -> model.Backend:
    if name == BUNDLED:
        return bundled()
    if name == toy.NAME:
        if mine := own_model():
            return mine
        raise model.LabError("that model belongs to the visitor who trained it", "not_yours")
    loading = request(name)
    if not loading.future.done():
        with draw.notices():
            bar = st.empty()
        while not wait([loading.future], timeout=0.25).done:
            if loading.done < loading.total:
                megabytes = {"done": loading.done // 10**6, "total": loading.total // 10**6}
                bar.progress(loading.done / loading.total, t("downloading", **megabytes))
            else:
                bar.progress(1.0 if loading.total else 0.0, t("loading"))
        bar.empty()
    return loading.future.result()


def default_name() -> str:
    return options.host.models[0] if options.host.models else BUNDLED


def chosen() -> model.Backend:
    """The visitor's model. If it cannot be had, they are told why and keep the one they had."""
    if options.host.any_model:
        name = state.text("model").strip() or default_name()
    else:
        name = state.choice("model", [*_offered(), toy.NAME], default_name())
    previous = st.session_state.get("model_in_use", default_name())
    for fallback in dict.fromkeys([previous, BUNDLED]):
        try:
            backend = _get(name)
            break
        except model.LabError as error:
            draw.problem(error)
            name = fallback
            state.replace("model", None if name == default_name() else name)
    else:
        backend = _get(name)
    st.session_state["model_in_use"] = name
    return backend


def picker() -> None:
    name = st.session_state["model_in_use"]
    offered = _offered()
    offered.setdefault(name, name)
    widgets.select("model", t("label"), offered, name, width=310, free=options.host.any_model)


def examples(backend: model.Backend) -> list[str]:
    """Sentences that suit a model; the first is the one that a page opens with."""
    if isinstance(backend, NativeBackend) and backend.name != BUNDLED:
        snapshots = backend.checkpoint.history.get("snapshots")
        if snapshots and snapshots[0]["sentences"]:
            return [sentence["text"] for sentence in snapshots[0]["sentences"]]
    entry = CATALOGUE["hub"].get(backend.name, {})
    sentences = [entry.get("prefix", "") + sentence for sentence in CATALOGUE["sentences"]]
    return [entry.get("sentence", sentences[0]), *sentences[1:]]
