"""The backend for encoder-only, decoder-only and encoder-decoder models from transformers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...decoding import Ids, NextLogits, parent_rows
from ...probe import NO_PROBE, Probe
from ...text.tokens import Token
from ...trace import site
from ..architecture import Architecture
from ..backend import Backend, Padded, Part
from . import inspection
from .probing import Call, attention, probing, record_input, record_output
from .vocabulary import Vocabulary

MOST_TOKENS = 512


class HubBackend(Backend):
    def __init__(self, name: str, network: Any, tokenizer: Any, predicts: bool) -> None:
        super().__init__(name)
        self.network = network.eval().requires_grad_(False)
        self._vocabulary = Vocabulary(tokenizer)
        self._stacks = inspection.find_stacks(network)
        self._predicts = predicts
        self._translates = len(self._stacks) == 2
        # The attention sublayers of each stack, in the order in which they run.
        kinds = {"encoder": ["encoder"], "decoder": ["decoder", "cross"][: len(self._stacks)]}
        self._sites = {
            name: [(kind, n) for n in range(len(stack.layers)) for kind in kinds[name]]
            for name, stack in self._stacks.items()
        }
        self._all_sites = [each for sites in self._sites.values() for each in sites]
        config = getattr(network, "generation_config", None) or network.config
        ends = getattr(config, "eos_token_id", None)
        self._ends = frozenset(ends if isinstance(ends, list) else [] if ends is None else [ends])
        self._start = (config.decoder_start_token_id,) if self._translates else ()
        self._pad = tokenizer.pad_token_id or 0
        self.info = self._inspect(int(min(MOST_TOKENS, tokenizer.model_max_length)))

    @property
    def mask_token(self) -> Token | None:
        mask_id = self._vocabulary.mask_id
        return None if mask_id is None or not self._predicts else self.tokens([mask_id])[0]

    @torch.no_grad()
    def predict(self, hidden: np.ndarray) -> np.ndarray:
        """Run one token, swap `hidden` in after the last layer, and let the model finish."""
        swapped = torch.tensor(hidden).reshape(-1, 1, self.info.d_model)
        one = self._padded([(self._pad + 1,)])
        with probing(Call(NO_PROBE, list(self._all_sites), last_output=swapped)):
            return self._logits(one, one).numpy().reshape(*hidden.shape[:-1], -1)

    def output_projection(self, kind: str, layer: int) -> np.ndarray:
        w_o = inspection.matrix(self._projections[kind, layer]).numpy()
        return w_o.reshape(self.info.shapes[kind][1], -1, self.info.d_model)

    def position_table(self, length: int) -> np.ndarray | None:
        if self._positions is None:
            return None
        if self.info.positions == "rotary":
            return torch.outer(torch.arange(length).float(), self._positions).cos().numpy()
        return self._positions[:length].numpy()

    def code(self, part: Part) -> list[Callable[..., object]]:
        stack = next(iter(self._stacks.values()))
        module = {"stack": stack.module, "layer": stack.layers[0]}.get(part)
        return [attention if module is None else type(module).forward]

    def _encode(self, text: str, as_target: bool) -> Ids:
        if not self._vocabulary.encode_plain(text):
            return ()
        if not as_target:
            return self._vocabulary.encode(text)
        if self._translates:
            return self._vocabulary.encode_target(text)
        return self._vocabulary.encode_continuation(text)

    def _encode_pair(self, first: str, second: str) -> Ids:
        return self._vocabulary.encode(first, second)

    def _encode_word(self, word: str) -> Ids:
        return self._vocabulary.encode_continuation(word)

    def _decode(self, ids: Ids) -> str:
        text = "".join(token.text for token in self.tokens(ids, as_target=True))
        return text.strip() if self._translates else text

    def _spelling(self, token_id: int, as_target: bool) -> bytes | str:
        return self._vocabulary.spelling(token_id, as_target)

    def _embedding_table(self) -> np.ndarray:
        return np.asarray(self.network.get_input_embeddings().weight.numpy())

    def _forward(self, source: Padded, target: Padded, probe: Probe, logits: bool) -> None:
        with probing(Call(probe, list(self._all_sites))):
            if "decoder" in self._stacks or (logits and self._predicts):
                probe("logits", self._logits(source, target))
            else:
                self.network.base_model(**self._inputs(source, target))

    def _logits(self, source: Padded, target: Padded) -> Tensor:
        logits: Tensor = self.network(**self._inputs(source, target)).logits
        return logits

    def _inputs(self, source: Padded, target: Padded) -> dict[str, Any]:
        first = source if "encoder" in self._stacks else target
        inputs: dict[str, Any] = {"input_ids": first.ids, "attention_mask": first.real.long()}
        if self._translates:
            inputs |= {
                "decoder_input_ids": target.ids,
                "decoder_attention_mask": target.real.long(),
            }
        if "decoder" in self._stacks:
            return inputs | {"use_cache": False}
        starts = torch.tensor(
            [[self._vocabulary.second_segment(row)] for row in first.ids.tolist()]
        )
        second = torch.arange(first.ids.size(1)) >= starts
        return inputs | ({"token_type_ids": second.long()} if second.any() else {})

    def _next_logits(self, source: Ids, probe: Probe) -> NextLogits:
        """Each step feeds only the newest token, and reuses the keys and values of the rest."""
        prefix, memory = source, None
        if self._translates:
            with probing(Call(probe, list(self._sites["encoder"]))):
                memory = self._stacks["encoder"].module(input_ids=torch.tensor([source]))[0]
            prefix = self._start
        cache: Any = None
        previous: Sequence[Ids] = ()

        def next_logits(outputs: Sequence[Ids]) -> np.ndarray:
            nonlocal cache, previous
            if parents := parent_rows(outputs, previous):
                if parents != list(range(len(previous))):
                    cache.reorder_cache(torch.tensor(parents))
                fed = torch.tensor([ids[-1:] for ids in outputs])
            else:
                cache, fed = None, torch.tensor([prefix + ids for ids in outputs])
            inputs: dict[str, Any] = {"input_ids": fed}
            if memory is not None:
                inputs = {
                    "decoder_input_ids": fed,
                    "encoder_outputs": (memory.expand(len(fed), -1, -1),),
                }
            with probing(Call(probe, list(self._sites["decoder"]))):
                result = self.network(**inputs, cache=cache, use_cache=True)
            cache, previous = result.past_key_values, outputs
            return np.asarray(result.logits[:, -1].numpy())

        return next_logits

    @torch.no_grad()
    def _inspect(self, max_tokens: int) -> Architecture:
        """Install the hooks, and learn the sizes from a trial run."""
        for name, stack in self._stacks.items():
            record_input(stack.layers[0], f"{name}.input")
            for n, layer in enumerate(stack.layers):
                last = layer is stack.layers[-1] and name == list(self._stacks)[-1]
                record_output(layer, f"{name}.{n}.output", last)
        call, trial = Call(Probe(record=True), list(self._all_sites)), self._padded([(5, 6)])
        finder = inspection.ProjectionFinder(self.network, call)
        with probing(call):
            inputs = self._inputs(trial, trial)
            if self._translates:
                result = self.network(**inputs, output_hidden_states=True)
                last_state = result.decoder_hidden_states[-1]
            else:
                last_state = self.network.base_model(**inputs).last_hidden_state
        finder.close()
        if call.sites:
            raise NotImplementedError("its attention cannot be recorded")
        self._projections = dict(zip(self._all_sites, finder.found, strict=True))
        for where, module in zip(self._all_sites, call.modules, strict=True):
            record_input(module, f"{site(*where)}.x")

        seen = call.probe.tensors
        first, last_name = next(iter(self._stacks.values())), list(self._stacks)[-1]
        last_layer = len(self._stacks[last_name].layers) - 1
        positions, self._positions = inspection.find_positions(first.module)
        if self._positions is not None and positions != "rotary":
            max_tokens = min(max_tokens, len(self._positions))
        a_site = site(*self._all_sites[0])
        return Architecture(
            shapes={k: (n + 1, seen[f"{site(k, n)}.q"].size(1)) for k, n in self._all_sites},
            kv_heads=call.kv_heads,
            d_model=seen[f"{last_name}.input"].size(-1),
            d_k=seen[f"{a_site}.q"].size(-1),
            d_ff=inspection.feed_forward_width(first.layers[0]),
            vocab_size=len((self.network.get_output_embeddings()).weight),
            max_tokens=min(
                max_tokens, getattr(self.network.config, "max_position_embeddings", 512)
            ),
            scale=float(seen[f"{a_site}.scale"]),
            positions=positions,
            # Only a pre-norm stack needs one more norm after its last layer.
            pre_norm=not torch.equal(last_state, seen[f"{last_name}.{last_layer}.output"]),
            parameters=inspection.count_parameters(
                self.network if self._predicts else self.network.base_model,
                self._stacks,
                [*call.modules, *finder.found],
            ),
            predicts=self._predicts,
        )
