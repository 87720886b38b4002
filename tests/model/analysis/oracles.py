"""transformers' own models, loaded afresh and watched with plain hooks."""

from contextlib import contextmanager
from functools import lru_cache

import torch

from tests.conftest import hub_model


@lru_cache(maxsize=1)
def plain(name, kind):
    hub_model(name)  # skips the test if the model is lacking
    import transformers

    network = getattr(transformers, f"AutoModelFor{kind}").from_pretrained(
        name, dtype=torch.float32, attn_implementation="eager", local_files_only=True
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, local_files_only=True)
    return network.eval().requires_grad_(False), tokenizer


@contextmanager
def inputs_of(modules):
    """A list that is filled with each module's first input."""
    seen = [None] * len(modules)
    hooks = [
        module.register_forward_pre_hook(lambda _, args, i=i: seen.__setitem__(i, args[0]))
        for i, module in enumerate(modules)
    ]
    try:
        yield seen
    finally:
        for hook in hooks:
            hook.remove()
