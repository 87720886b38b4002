"""How fast and how well "Train your own" learns.

python -m benchmarks.toy
"""

import json
from statistics import fmean

import torch

from attention_lab.model.train.toy import Recipe, ToyRun

if __name__ == "__main__":
    torch.set_num_threads(1)  # as in the app
    for changes in (
        {},
        {"task": "sort"},
        {"task": "dates"},
        {"causal": False},
        {"positional": False},
    ):
        run = ToyRun(Recipe(**changes))
        run.train()
        result = {
            "seconds": round(run.progress.seconds, 1),
            "loss": round(fmean(run.progress.losses[-20:]), 2),
            "exact_match": run.progress.accuracy[-1][1],
        }
        print(json.dumps(changes | result), flush=True)
