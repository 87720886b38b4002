"""How fast and how well "Train your own" learns.

python -m benchmarks.toy
"""

import json
from statistics import fmean

import torch

from attention_lab.model.progress import finish
from attention_lab.model.train.toy import Recipe, train

if __name__ == "__main__":
    torch.set_num_threads(1)  # as in the app
    for changes in (
        {},
        {"task": "sort"},
        {"task": "dates"},
        {"causal": False},
        {"positional": False},
        {"architecture": "modern"},
        {"architecture": "modern", "task": "sort"},
        {"architecture": "modern", "task": "dates"},
    ):
        run = finish(train(Recipe(**changes)))
        result = {
            "seconds": round(run.seconds, 1),
            "loss": round(fmean(run.losses[-20:]), 2),
            "exact_match": run.accuracy[-1][1],
        }
        print(json.dumps(changes | result), flush=True)
