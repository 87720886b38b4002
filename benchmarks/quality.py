"""Measures the bundled model, and writes what the app and the model card quote.

python -m benchmarks.quality TRAIN.tsv DEV.tsv questions-words.txt
"""

import argparse
import hashlib
import json
import re
from pathlib import Path

import numpy as np

from attention_lab import model
from attention_lab.model.backends.loading import BUNDLED_FOLDER
from attention_lab.model.text.cleaning import without_final_punctuation
from attention_lab.model.train.corpus import read_pairs
from attention_lab.model.train.evaluation import evaluate, score

# Simple sentences with their content words' translations; the links are model-labelled.
ALIGNMENTS = Path(__file__).with_name("alignment.tsv")


def alignment(backend: model.Backend) -> dict:
    """How often a head's top key, as a word is predicted, is in the word that it translates."""
    hits = []
    for line in ALIGNMENTS.read_text(encoding="utf-8").splitlines():
        english, chinese, links = line.split("\t")
        pairs = [link.split("=") for link in links.split()]
        for source, target, flip in (english, chinese, 1), (chinese, english, -1):
            cross = backend.trace(source, target).attention["cross"]
            for source_word, target_word in (pair[::flip] for pair in pairs):
                row = _positions(cross.following, target_word)[0]
                top = cross.weights[:, :, row].argmax(axis=-1)
                hits.append(np.isin(top, _positions(cross.keys, source_word)))
    by_head = np.mean(hits, axis=0)
    layer, head = np.unravel_index(by_head.argmax(), by_head.shape)
    return {
        "links": len(hits),
        "layer": int(layer),
        "head": int(head),
        "best_head": round(float(by_head.max()), 3),
    }


def _positions(tokens, word: str) -> list[int]:
    owners = [i for i, token in enumerate(tokens) for _ in token.text]
    start = "".join(token.text for token in tokens).index(word)
    return sorted(set(owners[start : start + len(word)]))


def bleu(backend: model.Backend, pairs) -> dict:
    def casual(texts):
        return backend.translate_all([without_final_punctuation(text).lower() for text in texts])

    return {
        style: {
            direction: {"bleu": round(result.bleu, 1), "chrf": round(result.chrf, 1)}
            for direction, result in evaluate(translate, pairs).items()
        }
        for style, translate in (("as_written", backend.translate_all), ("casual", casual))
    }


def by_length(backend: model.Backend, pairs) -> dict:
    """The same sentences, joined into ever longer inputs."""
    curves = {"en→zh": [], "zh→en": []}
    for group in (1, 2, 3, 4, 6, 8):
        chunks = [pairs[i : i + group] for i in range(0, len(pairs) - group + 1, group)]
        joined = [(" ".join(p[0] for p in c), "".join(p[1] for p in c)) for c in chunks]
        joined = [pair for pair in joined if all(_fits(backend, text) for text in pair)]
        english, chinese = zip(*joined, strict=True)
        for name, sources, references in ("en→zh", english, chinese), ("zh→en", chinese, english):
            tokens = np.mean([len(backend.encode(text)) for text in sources])
            result = score(backend.translate_all(sources), references)
            curves[name].append({"tokens": round(float(tokens), 1), "bleu": round(result.bleu, 1)})
    return curves


def _fits(backend: model.Backend, text: str) -> bool:
    try:
        return bool(backend.encode(text))
    except model.LabError:
        return False


def analogies(backend: model.Backend, path: Path) -> dict:
    """A question is covered if its four words are whole pieces. Input words are excluded."""
    space, sections = backend.embeddings, {}
    whole = set(space.words)
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith(":"):
            counts = sections[line[2:]] = {"questions": 0, "covered": 0, "top_1": 0, "top_5": 0}
            continue
        a, b, c, d = line.split()
        counts["questions"] += 1
        if whole.issuperset((a, b, c, d)):
            answers = [word for word, _ in space.solve(f"{b} - {a} + {c}", top=5).ranked]
            counts["covered"] += 1
            counts["top_1"] += answers[0] == d
            counts["top_5"] += d in answers
    return sections


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "dev", "questions"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    backend, dev = model.load(), read_pairs(args.dev).pairs
    english = [pair[0].lower() for pair in read_pairs(args.train).pairs]
    weights = (BUNDLED_FOLDER / "model.safetensors").read_bytes()
    measurements = {
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "dev": bleu(backend, dev),
        "alignment": alignment(backend),
        "by_length": by_length(backend, dev),
        "analogies": analogies(backend, args.questions),
        "sentences_with": {
            word: sum(bool(re.search(rf"\b{word}\b", sentence)) for sentence in english)
            for word in ("queen", "king", "mother")
        },
    }
    text = json.dumps(measurements, ensure_ascii=False, indent=1)
    (BUNDLED_FOLDER / "measurements.json").write_text(text + "\n", encoding="utf-8")
    print(json.dumps(measurements, ensure_ascii=False))


if __name__ == "__main__":
    main()
