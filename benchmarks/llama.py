"""Our decoder-only network as transformers' Llama, with the same weights."""

from typing import Any

import transformers
from torch import Tensor

from attention_lab.model.modern import ModernTransformer, RMSNorm

_NAMES = {
    "embedding": "model.embed_tokens",
    "decoder_norm": "model.norm",
    "decoder": "model.layers",
    "self_norm": "input_layernorm",
    "ffn_norm": "post_attention_layernorm",
    "self_attention": "self_attn",
    "feed_forward": "mlp",
    **{f"w_{part}": f"{part}_proj" for part in ("q", "k", "v", "o", "gate", "up", "down")},
}


def as_llama(network: ModernTransformer, attention: str = "sdpa") -> Any:
    ours = network.config
    settings: dict[str, Any] = {
        "vocab_size": ours.vocab_size,
        "hidden_size": ours.d_model,
        "intermediate_size": ours.d_ff,
        "num_hidden_layers": ours.layers,
        "num_attention_heads": ours.heads,
        "num_key_value_heads": ours.kv_heads,
        "rms_norm_eps": RMSNorm.eps,
        "tie_word_embeddings": True,
        "eos_token_id": None,
    }
    llama: Any = transformers.AutoModelForCausalLM.from_config(
        transformers.LlamaConfig(**settings), attn_implementation=attention
    )
    weights = {"lm_head.weight": network.embedding.weight}
    for name, weight in network.state_dict().items():
        turned = name.endswith(("w_q.weight", "w_k.weight"))
        their_name = ".".join(_NAMES.get(part, part) for part in name.split("."))
        weights[their_name] = _pairs_to_halves(weight, ours.d_k) if turned else weight
    llama.load_state_dict(weights)
    return llama.eval().requires_grad_(False)


def _pairs_to_halves(weight: Tensor, d_k: int) -> Tensor:
    """RoPE's paper turns features 2i and 2i + 1 together, and Llama turns i and i + d_k/2."""
    return weight.unflatten(0, (-1, d_k // 2, 2)).transpose(1, 2).flatten(0, 2)
