"""From starting the process to the first figure, beside a page that imports torch and draws one.

python -m benchmarks.startup
"""

import json
import tempfile
import time
from pathlib import Path
from statistics import median

from . import harness

_BASELINE = """
import plotly.graph_objects as go
import streamlit as st
import torch
st.plotly_chart(go.Figure(go.Heatmap(z=torch.rand(9, 9).numpy())))
"""


def seconds_until(browser, start, selectors: list[str]) -> list[float]:
    page, began = browser.new_page(), time.perf_counter()
    with start() as server:
        page.goto(server.url)
        laps = []
        for selector in selectors:
            page.wait_for_function("s => document.querySelector(s)", arg=selector, timeout=120_000)
            laps.append(time.perf_counter() - began)
    page.close()
    return laps


def main() -> None:
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder, harness.chromium() as browser:
        baseline = Path(folder) / "baseline.py"
        baseline.write_text(_BASELINE, encoding="utf-8")
        for _ in range(5):
            ours.append(seconds_until(browser, harness.app, [".lab-header", ".lab-flow canvas"]))
            theirs += seconds_until(
                browser, lambda: harness.script(baseline), [".heatmaplayer image"]
            )
    text, drawn = map(median, zip(*ours, strict=True))
    seconds = {"first_text": text, "first_figure": drawn, "baseline": median(theirs)}
    seconds["ratio"] = drawn / seconds["baseline"]
    print(json.dumps({name: round(value, 2) for name, value in seconds.items()}))


if __name__ == "__main__":
    main()
