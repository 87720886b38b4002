"""The generation settings of a hub model that change which token comes next, such as banned words.

They are applied by transformers' own classes, in the order in which its `generate` applies them.
The kind of search and the length limit are left to the caller.
"""

from collections.abc import Collection
from typing import Any

import torch
import transformers
from transformers import LogitsProcessorList

from ...decoding import Ids


def logits_processors(
    settings: Any, source: Ids, before: int, end_ids: Collection[int]
) -> LogitsProcessorList:
    """`before` is the number of tokens that the decoder reads before its output."""
    ends = sorted(end_ids)
    source_ids: Any = torch.tensor([source])
    found = LogitsProcessorList()
    if bias := settings.sequence_bias:
        found.append(transformers.SequenceBiasLogitsProcessor(bias))
    if (penalty := settings.encoder_repetition_penalty) not in (None, 1):
        found.append(transformers.EncoderRepetitionPenaltyLogitsProcessor(penalty, source_ids))
    if (penalty := settings.repetition_penalty) not in (None, 1):
        found.append(transformers.RepetitionPenaltyLogitsProcessor(float(penalty)))
    if size := settings.no_repeat_ngram_size:
        found.append(transformers.NoRepeatNGramLogitsProcessor(size))
    if size := settings.encoder_no_repeat_ngram_size:
        found.append(transformers.EncoderNoRepeatNGramLogitsProcessor(size, source_ids))
    # An end token alone cannot be banned.
    if banned := [ids for ids in settings.bad_words_ids or () if ids[1:] or ids[0] not in ends]:
        found.append(transformers.NoBadWordsLogitsProcessor(banned))
    shortest = settings.min_length
    if settings.min_new_tokens is not None:
        shortest = before + settings.min_new_tokens
    if shortest and ends:
        found.append(transformers.MinLengthLogitsProcessor(shortest, ends))
    if decay := settings.exponential_decay_length_penalty:
        found.append(transformers.ExponentialDecayLengthPenalty(decay, ends, before))
    if tokens := settings.suppress_tokens:
        found.append(transformers.SuppressTokensLogitsProcessor(tokens))
    if tokens := settings.begin_suppress_tokens:
        forced = before == 1 and settings.forced_bos_token_id is not None
        found.append(transformers.SuppressTokensAtBeginLogitsProcessor(tokens, before + forced))
    return found
