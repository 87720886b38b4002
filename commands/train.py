"""attention-lab train"""

import argparse
from pathlib import Path

from .common import COUNT, SHARE, number
from .corpora import add_corpus_arguments, read_corpus

SUMMARY = "train a vocabulary and a model; run it again to resume"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR")
    add("--dev", type=Path, metavar="PAIRS", help="default: hold out 5%%, at most 1,000")
    add("--steps", type=COUNT, metavar="N", help="default: 8 epochs, at least 500 steps")
    add("--batch-tokens", type=COUNT, metavar="N", help="default: 300 to 2,000, by corpus size")
    add("--rate", type=number(float, 1e-9, 1), help="the peak learning rate")
    add("--warmup", type=SHARE, default=0.2, help="the share of steps in which the rate rises")
    add("--label-smoothing", type=SHARE, default=0.1)
    add("--dropout", type=SHARE, default=0.1)
    add("--vocab-size", type=COUNT, default=8000, metavar="N", help="less for a small corpus")
    add("--d-model", type=number(int, 2, 4096), default=256, metavar="N")
    add("--layers", type=number(int, 1, 48), default=3, metavar="N")
    add("--heads", type=COUNT, default=8, metavar="N")
    add("--d-ff", type=number(int, 1, 16384), default=512, metavar="N")
    add("--pre-norm", action="store_true", help="normalise before each sublayer, not after")
    add("--whole-words", type=Path, metavar="FILE", help="words to keep as single pieces")
    add("--watch", type=Path, metavar="PAIRS", help="pairs to record for the training replay")
    add("--seed", type=number(int, 0, 10**9), default=0, metavar="N")
    add("--device", choices=["cpu", "cuda"], help="default: cuda if there is one")


def run(args: argparse.Namespace) -> None:
    import torch

    from attention_lab.model.train import training
    from attention_lab.model.train.corpus import read_text
    from attention_lab.model.transformer import Config

    pairs = read_corpus(args, args.pairs, args.targets).pairs
    print(f"{len(pairs)} pairs", flush=True)
    if args.device == "cuda" and not torch.cuda.is_available():
        raise ValueError("--device cuda: this torch finds no CUDA device")
    sizes = (args.vocab_size, args.d_model, args.layers, args.heads, args.d_ff)
    words = read_text(args.whole_words, args.encoding).split() if args.whole_words else []
    training.train(
        pairs,
        args.out,
        Config(*sizes, dropout=args.dropout, pre_norm=args.pre_norm),
        training.Settings(
            steps=args.steps,
            batch_tokens=args.batch_tokens,
            rate=args.rate,
            warmup=args.warmup,
            label_smoothing=args.label_smoothing,
            seed=args.seed,
            whole_words=tuple(words),
        ),
        dev=args.dev and read_corpus(args, args.dev).pairs,
        watch=args.watch and read_corpus(args, args.watch).pairs,
        device=args.device or ("cuda" if torch.cuda.is_available() else "cpu"),
    )
    print(f"done: open it with attention-lab --model {args.out}")
