"""Patching all 144 heads of GPT-2 on 15 tokens, here and in TransformerLens.

python -m benchmarks.patching [FOLDER]

TransformerLens needs an older transformers, so the first run installs it into an environment of its
own in FOLDER. That environment borrows this one's torch, so both sides use the same kernels.
"""

import json
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

MODEL, ANSWER, VERSUS = "openai-community/gpt2", " Mary", " John"
TEXT = "<|endoftext|>When Mary and John went to the store, John gave a drink to"
OTHER = "<|endoftext|>When Mary and John went to the store, Mary gave a drink to"
PEER = "transformer-lens==4.5.0"
MOST_RATIO = 0.5


def timed(patch: Callable[[], np.ndarray]) -> dict:
    """On one thread, CPU time is the time waited, less what other programs took."""
    torch.set_num_threads(1)
    start = time.process_time()
    recovered = patch()
    return {"seconds": time.process_time() - start, "recovered": recovered.tolist()}


def ours() -> dict:
    from attention_lab import model

    gpt2 = model.load(MODEL)
    gpt2.trace(TEXT)  # reads the weights in

    def patch() -> np.ndarray:
        found = model.explain(gpt2, TEXT, ANSWER, versus=VERSUS, method="patch", other=OTHER)
        return found.heads["decoder"]

    return timed(patch)


@torch.no_grad()
def theirs() -> dict:
    from transformer_lens import TransformerBridge, patching

    gpt2 = TransformerBridge.boot_transformers(MODEL, device="cpu")
    text, other = (gpt2.to_tokens(each, prepend_bos=False) for each in (TEXT, OTHER))
    answer, versus = gpt2.to_single_token(ANSWER), gpt2.to_single_token(VERSUS)
    gpt2(text)

    def score(logits: torch.Tensor) -> torch.Tensor:
        return logits[0, -1, answer] - logits[0, -1, versus]

    def patch() -> np.ndarray:
        logits, cache = gpt2.run_with_cache(text)
        high, low = score(logits), score(gpt2(other))
        patched = patching.get_act_patch_attn_head_out_all_pos(gpt2, other, cache, score)
        return ((patched - low) / (high - low)).numpy()

    return timed(patch)


def peer_python(folder: Path) -> Path:
    paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
    python = Path(paths["scripts"]) / "python"
    if not folder.exists():
        venv.create(folder, with_pip=True)
        (Path(paths["purelib"]) / "borrowed.pth").write_text(sysconfig.get_path("purelib"), "utf-8")
    install = [python, "-m", "pip", "install", "--quiet", PEER, f"torch=={torch.__version__}"]
    subprocess.run(install, check=True, stdout=sys.stderr)
    return python


def main(folder: Path) -> None:
    python, here = peer_python(folder), ours()
    run = subprocess.run([python, "-P", __file__, "--peer"], check=True, stdout=subprocess.PIPE)
    peer = json.loads(run.stdout.splitlines()[-1])
    ratio = here["seconds"] / peer["seconds"]
    difference = np.abs(np.subtract(here["recovered"], peer["recovered"])).max()
    figures = {"attention_lab_s": here["seconds"], "transformer_lens_s": peer["seconds"]}
    figures |= {"ratio": ratio, "largest_difference": difference}
    print(json.dumps({name: float(f"{value:.3g}") for name, value in figures.items()}))
    if ratio > MOST_RATIO or difference > 1e-3:
        sys.exit(f"the ratio must be at most {MOST_RATIO}, and the two results must agree")


if __name__ == "__main__":
    if sys.argv[1:] == ["--peer"]:
        print(json.dumps(theirs()))
    else:
        default = Path(tempfile.gettempdir()) / "attention-lab-transformer-lens"
        main(Path(sys.argv[1]) if sys.argv[1:] else default)
