"""The trainer's peak memory on a corpus, and on ten times that corpus.

python -m benchmarks.corpus_memory PAIRS.tsv
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from attention_lab.model.data.corpus import read_pairs

from .harness import APP


def peak_megabytes(pairs: list[tuple[str, str]], copies: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder) / "pairs.tsv"
        with corpus.open("w", encoding="utf-8") as file:
            for copy in range(copies):  # numbered, so that no two lines are the same
                file.writelines(f"{copy} {a}\t{copy} {b}\n" for a, b in pairs)
        command = [*APP, "train", str(corpus), "--out", str(Path(folder) / "out"), "--steps", "2"]
        process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL), 0
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        assert process.returncode == 0
        return {"corpus_mb": round(corpus.stat().st_size / 1e6), "peak_mb": round(peak / 1e6)}


if __name__ == "__main__":
    once, tenfold = (peak_megabytes(read_pairs(sys.argv[1]).pairs, copies) for copies in (1, 10))
    ratio = round(tenfold["peak_mb"] / once["peak_mb"], 2)
    print(json.dumps({"once": once, "tenfold": tenfold, "ratio": ratio}))
