"""From a new sentence to every head drawn, beside BertViz; and the time to choose another head.

    pip install bertviz && python -m benchmarks.speed [12 32 128 512]

BertViz asks a CDN for three scripts. They come from npm here, so that no network time is counted.
"""

import json
import random
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from statistics import median

import bertviz
import torch
from transformers import AutoModel, AutoTokenizer

from attention_lab import model

from . import harness
from .harness import BERT

REPEATS = 5
_SCRIPTS = {
    "require.min.js": ("requirejs@2.3.6", "package/require.js"),
    "d3.min.js": ("d3@5.7.0", "package/dist/d3.min.js"),
    "jquery.min.js": ("jquery@2.1.0", "package/dist/jquery.min.js"),
}
_NOUNS = "book car house tree dog cat table door river city school garden window letter"
_EMPTY_PAGE = """
import streamlit as st
st.session_state["runs"] = st.session_state.get("runs", 0) + 1
st.button("again")
st.text(st.session_state["runs"])
"""
# Milliseconds from the next key press or click until each condition holds and a frame is drawn.
_STOPWATCH = """(conditions) => {
  const started = new Promise((done) => {
    for (const type of ["keydown", "click"])
      addEventListener(type, (event) => done(event.timeStamp), { capture: true, once: true });
  });
  window.laps = Promise.all(conditions.map((source) => new Promise((done) => {
    const read = new Function(`return ${source}`), before = read();
    const stop = async () => { const now = performance.now(); done(now - await started); };
    const watcher = new MutationObserver(() => {
      if (read() === before) return;
      watcher.disconnect();
      requestAnimationFrame(() => setTimeout(stop));
    });
    const changes = { attributes: true, childList: true, characterData: true };
    watcher.observe(document, { subtree: true, ...changes });
  })));
}"""
_GRID = "document.querySelector('.lab-explorer').dataset.tokens"
_HEATMAP = "document.querySelector('.lab-explorer').dataset.drawn"


def sentence(backend: model.Backend, tokens: int, seed: int) -> str:
    rng = random.Random(seed)
    if backend.info.translates:  # a real sentence, so that its translation has a real length
        a, b, c = rng.sample(_NOUNS.split(), 3)
        text = f"I saw a {a} and a {b} near the {c}."
    else:
        text = " ".join(rng.choices(_NOUNS.split(), k=tokens - 2))
    assert len(backend.tokenizer.encode(text)) == tokens
    return text


def timed(page, conditions: list[str], action) -> list[float]:
    page.wait_for_timeout(1200)
    page.evaluate(_STOPWATCH, conditions)
    action()
    return page.evaluate("window.laps")


def ours(browser, url: str, name: str, texts: list[str]) -> dict:
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    received = []
    page.on("websocket", lambda ws: ws.on("framereceived", lambda data: received.append(len(data))))
    page.goto(f"{url}/attention?model={name}")
    page.wait_for_selector(".lab-explorer[data-opened]", timeout=180_000)
    box, laps = page.get_by_label("Sentence", exact=True), []
    for text in texts:
        box.fill(text)
        laps.append(timed(page, [_GRID, _HEATMAP], lambda: page.keyboard.press("Enter")))
    heads = page.locator(".lab-grid [aria-pressed=false]")
    clicks = [timed(page, [_HEATMAP], heads.nth(n).click) for n in range(REPEATS)]
    page.close()
    return {
        "every_head_ms": round(median(lap[0] for lap in laps[1:])),
        "first_sentence_ms": round(laps[0][0]),
        "with_detail_ms": round(median(lap[1] for lap in laps[1:])),
        "another_head_ms": round(median(click[0] for click in clicks)),
        "largest_message_kb": max(received) // 1000,
    }


def empty_rerun(browser, folder: Path) -> float:
    (folder / "empty.py").write_text(_EMPTY_PAGE, encoding="utf-8")
    with harness.script(folder / "empty.py", "--runner.postScriptGC=false") as server:
        page = browser.new_page()
        page.goto(server.url)
        page.wait_for_selector("[data-testid=stText]")
        count = "document.querySelector('[data-testid=stText]').textContent"
        laps = [timed(page, [count], page.get_by_text("again").click)[0] for _ in range(REPEATS)]
        page.close()
    return round(median(laps))


def peer_scripts(folder: Path) -> dict[str, bytes]:
    scripts = {}
    for name, (package, member) in _SCRIPTS.items():
        command = [shutil.which("npm"), "pack", "--silent", package]
        archive = subprocess.check_output(command, cwd=folder, text=True).strip()
        with tarfile.open(folder / archive) as file:
            scripts[name] = file.extractfile(member).read()
    return scripts


def peer(browser, scripts: dict[str, bytes], make_page, texts: list[str]) -> int:
    """`make_page` runs the model, and returns BertViz's HTML and how many lines it will draw."""
    totals = []
    for text in texts:
        began = time.perf_counter()
        html, lines = make_page(text)
        python_ms = 1000 * (time.perf_counter() - began)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "peer.html"
            file.write_text('<!doctype html><meta charset="utf-8">' + html, encoding="utf-8")
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.route(
                lambda url: not url.startswith("file:"),
                lambda route: route.fulfill(
                    body=scripts.get(route.request.url.rsplit("/", 1)[-1], b""),
                    content_type="text/javascript",
                ),
            )
            page.add_init_script(
                f"""window.drawn = new Promise((done) => {{
                  const poll = () => document.getElementsByTagName("line").length < {lines}
                    ? requestAnimationFrame(poll) : setTimeout(() => done(performance.now()));
                  requestAnimationFrame(poll);
                }})"""
            )
            page.goto(file.as_uri(), timeout=120_000)
            totals.append(python_ms + page.evaluate("window.drawn"))
            page.close()
    return round(median(totals[1:]))


def main() -> None:
    bundled, bert = model.load(), model.load(BERT)
    plain = AutoModel.from_pretrained(BERT, attn_implementation="eager")
    tokenizer = AutoTokenizer.from_pretrained(BERT)

    def bundled_page(text):
        trace = bundled.trace(text)
        cross = trace.attention["cross"]
        view = bertviz.model_view(
            cross_attention=tuple(torch.tensor(cross.weights)[:, None]),
            encoder_tokens=cross.columns,
            decoder_tokens=[token.label for token in cross.queries],
            html_action="return",
        )
        return view.data, cross.weights.size

    def bert_page(view, layers):
        def make(text):
            inputs = tokenizer(text, return_tensors="pt")
            with torch.no_grad():
                weights = plain(**inputs, output_attentions=True).attentions
            page = view(weights, inputs.tokens(), html_action="return")
            return page.data, layers * weights[0].numel()

        return make

    cases = [
        ("bundled", bundled, 12, bundled_page),
        (BERT, bert, 32, bert_page(bertviz.model_view, 12)),
        (BERT, bert, 128, bert_page(bertviz.head_view, 1)),
        (BERT, bert, 512, None),
    ]
    with tempfile.TemporaryDirectory() as folder, harness.chromium() as browser:
        scripts, empty = peer_scripts(Path(folder)), empty_rerun(browser, Path(folder))
        with harness.app() as server:
            for name, backend, tokens, make_page in cases:
                if sys.argv[1:] and str(tokens) not in sys.argv[1:]:
                    continue
                texts = [sentence(backend, tokens, seed) for seed in range(REPEATS + 1)]
                result = {"model": name, "tokens": tokens, **ours(browser, server.url, name, texts)}
                result |= {"empty_rerun_ms": empty}
                if make_page:
                    result["bertviz_ms"] = peer(browser, scripts, make_page, texts[:4])
                    result["times_faster"] = round(
                        result["bertviz_ms"] / result["every_head_ms"], 1
                    )
                print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
