"""Remakes the README's animation, docs/flow.webp: python -m benchmarks.flow_animation"""

import base64
import io

from PIL import Image

from benchmarks import harness

OUT = harness.ROOT / "docs" / "flow.webp"
FRAME_MS, SPEED = 80, 2.8
# The moments that are shown, each with the time for which its last frame stays.
SHOWN = {
    "tokens": 200,
    "attention": 900,
    "gather": 400,
    "memory": 1500,
    "handover": 1200,
    "keys": 1200,
    "query": 900,
    "values": 900,
    "predict": 900,
    "drop": 1200,
    "again": 2000,
    "same-memory": 1400,
    "run-2": 0,
    "drop-2": 0,
    "run-3": 0,
    "drop-3": 0,
    "run-4": 0,
    "drop-4": 0,
    "end": 2500,
}

# The page gets a frame only when `nextFrame` gives it one, so a slow machine makes the same film.
_OWN_CLOCK = """() => {
  let [waiting, now] = [[], performance.now()];
  window.requestAnimationFrame = (draw) => waiting.push(draw);
  window.nextFrame = (milliseconds) => {
    now += milliseconds;
    waiting.splice(0).forEach((draw) => draw(now));
    if (document.querySelector(".lab-flow-play.playing")) return null;
    return document.querySelector(".lab-flow").dataset.moment;
  };
  const buttons = [...document.querySelectorAll(".lab-flow-controls > button")];
  window.step = (sign) => buttons.find((button) => button.textContent === sign).click();
  window.finish = () => {
    for (;;) if (nextFrame(250)) return nextFrame(250);
  };
}"""


def record(tab) -> tuple[list[Image.Image], list[int]]:
    box = tab.locator(".lab-flow").bounding_box()
    clip = {"x": box["x"] - 12, "y": box["y"] - 4, "scale": 1}
    clip |= {"width": box["width"] + 24, "height": box["height"] + 12}
    session = tab.context.new_cdp_session(tab)
    frames, times = [], []

    def photograph(milliseconds: int) -> None:
        options = {"clip": clip, "optimizeForSpeed": True}
        data = session.send("Page.captureScreenshot", options)["data"]
        frames.append(Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB"))
        times.append(milliseconds)

    photograph(1500)
    tab.evaluate(_OWN_CLOCK)
    moment = None
    while moment != "end":
        moment = tab.evaluate("step('›'), finish()")
        if moment in SHOWN:  # play it again, for the camera
            tab.evaluate("step('‹'), [1, 2, 3, 4].map(() => nextFrame(250)), step('›')")
            while not tab.evaluate("nextFrame", FRAME_MS * SPEED):
                photograph(FRAME_MS)
            photograph(FRAME_MS + SHOWN[moment])
    return frames, times


def main() -> None:
    with harness.app() as server, harness.chromium() as browser:
        tab = browser.new_page(viewport={"width": 1366, "height": 768}, color_scheme="dark")
        tab.goto(server.url)
        tab.wait_for_selector(".lab-flow-play", timeout=120_000)
        tab.wait_for_load_state("networkidle")
        frames, times = record(tab)
    frames[0].save(
        OUT, save_all=True, append_images=frames[1:], duration=times, quality=50, method=2
    )
    print(
        f"{OUT}: {len(frames)} frames, {sum(times) / 1000:.0f} s, {OUT.stat().st_size / 1e6:.1f} MB"
    )


if __name__ == "__main__":
    main()
