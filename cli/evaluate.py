"""The evaluate command: scores a model's translations with BLEU and chrF."""

import argparse
from collections import defaultdict
from functools import partial

from .common import add_model_argument, load_model
from .corpora import add_corpus_arguments, read_corpus, report_skipped

SUMMARY = "BLEU and chrF in each direction"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    add_model_argument(parser)


def run(args: argparse.Namespace) -> None:
    from ..model import LabError
    from ..model.backends.generation import translate_all
    from ..model.train.evaluation import NO_BLEU, evaluate

    corpus = read_corpus(args, args.pairs, args.targets)
    backend = load_model(args)
    if not (backend.info.translates or backend.info.template):
        raise LabError(f"{backend.name} does not translate, so it has no BLEU or chrF")
    pairs, refused = [], defaultdict(list)
    for line, pair in zip(corpus.lines, corpus.pairs, strict=True):
        try:
            for sentence in pair:
                backend.tokenizer.encode(sentence)
        except LabError as error:
            too_long = f"a sentence over {backend.info.max_tokens} tokens"
            refused[too_long if error.code == "too_long" else str(error)].append(line)
        else:
            pairs.append(pair)
    for reason, lines in refused.items():
        report_skipped(args.pairs, reason, lines)
    if not pairs:
        raise LabError(f"{args.pairs} has no pair that this model can read")
    for direction, score in evaluate(partial(translate_all, backend), pairs).items():
        if score.bleu is None:
            print(f"{direction}\tBLEU undefined\t{NO_BLEU}")
        else:
            print(f"{direction}\tBLEU {score.bleu:.1f}\t{score.bleu_signature}")
        print(f"{direction}\tchrF {score.chrf:.1f}\t{score.chrf_signature}")
