"""The flow's frame times at 20 tokens, in the app: python -m benchmarks.flow

Chromium draws in software, on one core where the system allows that. The whole film is played at
four times its speed, and then an opened block.
"""

import os
import sys
import time
from urllib.parse import urlencode

import numpy as np

from attention_lab import model
from attention_lab.model.analysis.flow import VECTORS
from attention_lab.viz.lessons.common import page
from attention_lab.viz.lessons.common.flow import flow_figure
from benchmarks import harness

TOKENS, SLOWEST_MS = 20, 33
STORY = "My brother and I went to the city by train last week, and we saw our old friends at school"

_PLAY = """() => new Promise((done) => {
  const button = document.querySelector(".lab-flow-play");
  const times = [];
  function frame() {
    times.push(performance.now());
    if (times.length < 5 || button.classList.contains("playing")) requestAnimationFrame(frame);
    else done(times);
  }
  button.click();
  requestAnimationFrame(frame);
})"""


def sentence(backend) -> str:
    """The shortest start of `STORY` that has 20 tokens."""
    words = STORY.split()
    starts = (" ".join(words[:count]) + "." for count in range(1, len(words) + 1))
    return next(text for text in starts if len(backend.tokenizer.encode(text)) >= TOKENS)


def report_server(backend, text: str) -> None:
    lesson = page.play("overview", backend, {"text": text})
    source, output = lesson.ids()
    trace = lesson.run(source, output, keep=VECTORS)
    start = time.process_time()
    for _ in range(20):
        packed = flow_figure(lesson, trace, output, forced=()).packed()
    each = (time.process_time() - start) / 20 * 1000
    print(f"{len(source)} tokens in, {len(output)} out")
    print(f"from trace to drawing: {each:.1f} ms of CPU, {len(packed) / 1000:.0f} kB")


def cpu_seconds(browser) -> float:
    """Of all the browser's processes. Unlike a frame's time, it holds on a busy machine."""
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
    return sum(process["cpuTime"] for process in processes["processInfo"])


def main() -> int:
    backend = model.load()
    text = sentence(backend)
    report_server(backend, text)
    slowest = 0.0
    with harness.app() as server:
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        with harness.chromium() as browser:
            tab = browser.new_page(viewport={"width": 1366, "height": 768})
            for name, choices in ("the film", {}), ("an opened block", {"open": "cross"}):
                tab.goto(f"{server.url}/?{urlencode({'text': text, 'speed': 4, **choices})}")
                tab.wait_for_selector(".lab-flow-play", timeout=120_000)
                tab.wait_for_selector(".lab-flow[data-moment]", state="attached")
                tab.wait_for_load_state("networkidle")
                before = cpu_seconds(browser)
                frames = np.diff(tab.evaluate(_PLAY))
                cpu = (cpu_seconds(browser) - before) / len(frames) * 1000
                median, high = np.percentile(frames, [50, 95])
                print(f"{name}: {len(frames)} frames, median {median:.1f} ms, 95% {high:.1f} ms")
                print(f"  {cpu:.1f} ms of CPU for each, on average")
                slowest = max(slowest, high)
    return 0 if slowest < SLOWEST_MS else 1


if __name__ == "__main__":
    sys.exit(main())
