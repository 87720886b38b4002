"""Merges replayed one at a time must give what the tokenizers themselves give."""

import pytest
import tokenizers
from hypothesis import example, given
from hypothesis import strategies as st

from attention_lab.model.backends import merge_rules
from attention_lab.model.text import byte_pairs
from tests.conftest import BERT, GPT2, HOSTILE, SMOL, hub_model
from tests.tiny_models import tiny_model

texts = st.text("the unbelievably cats, 12 我们喜欢猫𠮷🙂'", min_size=1, max_size=30)


def replayed(rules, text):
    """Each word's ids after its last merge."""
    words = rules.words(text)
    for merge in byte_pairs.replay(words, rules):
        words[merge.word] = list(merge.pieces)
    return words


def joined(words):
    return [token for word in words for token in word]


@given(texts)
@example(HOSTILE)
@example("My sister bought a red car yesterday. 我姐姐昨天买了一辆红色的车。")
def test_our_merges_give_sentencepieces_ids(bundled, text):
    vocabulary = bundled.checkpoint.tokenizer
    assert joined(replayed(bundled.tokenizer.merge_rules, text)) == vocabulary.encode(text)


@pytest.mark.parametrize("name", [GPT2, SMOL])
@given(text=texts.filter(str.strip))
def test_a_hub_tokenizers_merges_give_its_ids(name, text):
    tokenizer = hub_model(name).tokenizer
    assert tuple(joined(replayed(tokenizer.merge_rules, text))) == tokenizer.encode(
        text, chat=False
    )


@pytest.mark.parametrize("name", [GPT2])
def test_gpt2_spells_chinese_in_bytes(name):
    rules = hub_model(name).tokenizer.merge_rules
    assert [len(joined(replayed(rules, character))) for character in "我爱猫"] == [2, 3, 3]


@pytest.mark.parametrize("name", [BERT])
def test_wordpiece_has_no_merges(name):
    assert hub_model(name).tokenizer.merge_rules is None


@given(texts)
def test_merges_that_the_tokenizers_library_learnt_give_its_ids(text):
    parts = tokenizers.Tokenizer(tokenizers.models.BPE())
    parts.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel()
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(initial_alphabet=alphabet, show_progress=False)
    parts.train_from_iterator(["the cats, unbelievably, beat the vets 我们喜欢猫"], trainer)
    wrapper = type("Wrapper", (), {"backend_tokenizer": parts})
    assert joined(replayed(merge_rules.of_hub_tokenizer(wrapper), text)) == parts.encode(text).ids


def test_a_tokenizer_with_no_merges_leaves_every_byte_alone():
    assert byte_pairs.replay([[5, 6, 7]], tiny_model("tiny GPT-2").tokenizer.merge_rules) == []


def test_learning_gives_the_merges_of_the_papers_example():
    """Sennrich et al. 2016, without their end-of-word mark."""
    learnt = byte_pairs.learn({"low": 5, "lower": 2, "newest": 6, "widest": 3}, 4)
    assert [(each.left, each.right, each.count) for each in learnt] == [
        ("e", "s", 9),
        ("es", "t", 9),
        ("l", "o", 7),
        ("lo", "w", 7),
    ]


@given(st.text("ab c", max_size=40))
def test_learnt_merges_are_made_where_they_say_and_never_grow_commoner(text):
    counts = byte_pairs.word_counts(text)
    words = [list(word) for word in counts]
    learnt = byte_pairs.learn(counts, 30)
    for merge in learnt:
        for word, place in merge.places:
            assert words[word][place : place + 2] == [merge.left, merge.right]
            words[word][place : place + 2] = [merge.left + merge.right]
    assert ["".join(word) for word in words] == list(counts)
    assert [each.count for each in learnt] == sorted((e.count for e in learnt), reverse=True)
