"""attention-lab evaluate"""

import argparse

from .common import add_model_argument, load_model
from .corpora import add_corpus_arguments, read_corpus

SUMMARY = "BLEU and chrF in each direction"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    add_model_argument(parser)


def run(args: argparse.Namespace) -> None:
    from attention_lab.model.train.evaluation import evaluate

    pairs = read_corpus(args, args.pairs, args.targets).pairs
    for direction, score in evaluate(load_model(args).translate_all, pairs).items():
        print(f"{direction}\tBLEU {score.bleu:.1f}\t{score.bleu_signature}")
        print(f"{direction}\tchrF {score.chrf:.1f}\t{score.chrf_signature}")
