"""The model that a run starts with: noise or an earlier checkpoint, with any borrowed vectors."""

import dataclasses
from collections import Counter
from itertools import chain

import torch

from ..store.checkpoint import Checkpoint, Network, NetworkConfig, build
from ..store.schemas import WordRecord
from ..text.cleaning import AS_WRITTEN, CLEANING
from ..text.tokenizer import PieceTokenizer, train_text_tokenizer, train_tokenizer
from ..text.vocabulary_extension import grow_tokenizer
from ..text.words import count_words
from .borrowed_vectors import lent_vectors, rotate_onto
from .history import empty_history, next_stage
from .settings import Data, Settings, Texts


def from_noise(data: Data | Texts, config: NetworkConfig, settings: Settings) -> Checkpoint:
    """`config.vocab_size` is an upper limit."""
    size, whole_words = config.vocab_size, settings.whole_words
    if isinstance(data, Texts):
        tokenizer = train_text_tokenizer(list(chain(*data.groups)), size, whole_words)
    else:
        tokenizer = train_tokenizer(data.pairs, size, whole_words)
    network = build(dataclasses.replace(config, vocab_size=len(tokenizer)), settings.seed)
    words = WordRecord(dict(_word_counts(data, tokenizer)))
    model = Checkpoint(network, tokenizer, {}, empty_history(), words)
    return _borrow(model, settings, trained_pieces=0)


def from_checkpoint(
    earlier: Checkpoint, data: Data | Texts, config: NetworkConfig, settings: Settings
) -> Checkpoint:
    """The earlier model, with its vocabulary grown to at most `config.vocab_size` pieces.

    A network of the other kind takes over only the vocabulary and the embedding table.
    """
    old = earlier.tokenizer
    cleaning = AS_WRITTEN if isinstance(data, Texts) else CLEANING
    tokenizer = grow_tokenizer(
        old, data.groups, data.weights, config.vocab_size, settings.whole_words, cleaning
    )
    network = _with_new_rows(earlier, tokenizer, config, settings.seed)
    # The larger count, not the sum: a later stage usually reads the earlier pairs again.
    counts = _word_counts(data, tokenizer)
    for word, count in earlier.words.counts.items():
        counts[word] = max(count, counts[word])
    if not earlier.words.counts and len(data.groups) < earlier.training.get("pairs", 0):
        counts.clear()  # most of what the model has read is unknown, so no word can be called rare
    words = WordRecord(dict(counts), earlier.words.borrowed)
    if goes_on(earlier, config):
        history = next_stage(earlier.history, earlier.training.get("step", 0))
        model = Checkpoint(network, tokenizer, earlier.training, history, words)
    else:
        credit = {name: text for name, text in earlier.training.items() if name == "borrowed_from"}
        model = Checkpoint(network, tokenizer, credit, empty_history(), words)
    return _borrow(model, settings, trained_pieces=len(old))


def goes_on(earlier: Checkpoint | None, config: NetworkConfig) -> bool:
    """Whether the run starts from trained layers."""
    return earlier is not None and type(earlier.network.config) is type(config)


def _word_counts(data: Data | Texts, tokenizer: PieceTokenizer) -> Counter[str]:
    return count_words(chain.from_iterable(data.groups), tokenizer.chinese, tokenizer.cleaning)


def _with_new_rows(
    earlier: Checkpoint, tokenizer: PieceTokenizer, config: NetworkConfig, seed: int
) -> Network:
    """A new piece starts as the mean of the old pieces that spelt it."""
    weights = earlier.network.state_dict()
    table = weights["embedding.weight"]
    rows = [table]
    for token_id in range(len(table), len(tokenizer)):
        parts = earlier.tokenizer.piece_ids(tokenizer.decode_piece(token_id))
        rows.append(table[parts].mean(dim=0, keepdim=True))
    network = build(dataclasses.replace(config, vocab_size=len(tokenizer)), seed)
    table = torch.cat(rows)
    if not goes_on(earlier, config):  # today's network has no × √d_model, so its table is larger
        weights, table = network.state_dict(), 4 * table
    network.load_state_dict(weights | {"embedding.weight": table})
    return network


@torch.no_grad()
def _borrow(model: Checkpoint, settings: Settings, trained_pieces: int) -> Checkpoint:
    """Rows that an earlier stage borrowed from the same model stay as it left them."""
    if settings.borrow is None:
        return model
    table = model.network.embedding.weight
    words = {*model.words.counts, *(word.lower() for word in settings.whole_words)}
    ids, vectors = lent_vectors(settings.borrow, model.tokenizer, words, table.size(1))
    # The layers have learnt to read the old rows, so the new ones should lie where those did.
    anchors = [place for place, token_id in enumerate(ids) if token_id < trained_pieces]
    if len(anchors) > 1:
        vectors = rotate_onto(vectors, table[ids], anchors)
    same_lender = model.training.get("borrowed_from") == settings.borrow
    kept = set(model.words.borrowed) if same_lender else set()
    for token_id, vector in zip(ids, vectors, strict=True):
        if token_id not in kept:
            table[token_id] = vector
    return dataclasses.replace(
        model,
        training=model.training | {"borrowed_from": settings.borrow},
        words=WordRecord(model.words.counts, sorted(kept.union(ids))),
    )
