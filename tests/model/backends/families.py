"""Tiny random models of many families, and what each is known to be from its paper and code."""

import pytest
import torch

from tests.conftest import lacking

try:
    import transformers
    from transformers.convert_slow_tokenizer import bytes_to_unicode
except ImportError:
    lacking("transformers")

D_MODEL, D_FF, D_EXPERT, HEADS, LAYERS, WINDOW = 32, 48, 20, 4, 2, 4

# Each family's config takes those of these settings that it knows.
SMALL = {
    "vocab_size": 261,
    "pad_token_id": 1,
    "bos_token_id": 0,
    "eos_token_id": 2,
    "decoder_start_token_id": 2,
    "forced_eos_token_id": None,
    "initializer_range": 0.2,
    "init_std": 0.2,
    "rotary_dim": 4,
    "num_key_value_heads": 2,
    "num_experts_per_tok": 2,
    "moe_intermediate_size": D_EXPERT,
    **dict.fromkeys(["num_experts", "num_local_experts", "n_routed_experts"], 4),
    **dict.fromkeys(["max_position_embeddings", "n_positions", "max_seq_len"], 64),
    **dict.fromkeys(["head_dim", "d_kv"], D_MODEL // HEADS),
    **dict.fromkeys(["hidden_size", "d_model", "n_embd", "dim", "embedding_size"], D_MODEL),
    **dict.fromkeys(["word_embed_proj_dim", "pooler_hidden_size"], D_MODEL),
    **dict.fromkeys(["intermediate_size", "d_ff", "n_inner", "ffn_dim", "hidden_dim"], D_FF),
    **dict.fromkeys(["encoder_ffn_dim", "decoder_ffn_dim", "ffn_hidden_size"], D_FF),
    **dict.fromkeys(["num_hidden_layers", "num_layers", "n_layer", "n_layers"], LAYERS),
    **dict.fromkeys(["encoder_layers", "decoder_layers", "num_decoder_layers"], LAYERS),
    **dict.fromkeys(["num_attention_heads", "num_heads", "n_head", "n_heads"], HEADS),
    **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads"], HEADS),
    "attention_heads": HEADS,
}

BERT = {"positions": "learned", "norm_place": "post", "norm": "layer", "has_decoder": False}
GPT = {"positions": "learned", "norm_place": "pre", "norm": "layer", "generates": True}
NEOX = GPT | {"positions": "rotary", "parallel": True}
LLAMA = GPT | {"positions": "rotary", "norm": "rms", "gated": True, "kv_heads": 2}
BART = {"positions": "learned", "norm_place": "post", "norm": "layer", "translates": True}
T5 = BART | {"positions": "relative", "norm_place": "pre", "norm": "rms", "scaled": False}
# What holds of a family unless its line says otherwise.
USUAL = {"d_ff": D_FF, "gated": False, "scaled": True, "parallel": False, "causal": True}
USUAL |= {"window": None, "experts": None, "cap": None, "additive": True, "d_model": D_MODEL}

SLIDING = {"sliding_window": WINDOW}
T5_START = {"decoder_start_token_id": 1}
MIXTURE = LLAMA | {"experts": (2, 4)}
DEBERTA = {"relative_attention": True, "pos_att_type": ["c2p", "p2c"]}
DEBERTA |= {"position_biased_input": False}

# Name in the docs → the model's type, its own settings, and the facts.
WORKING = {
    "ALBERT": ("albert", {"embedding_size": 16}, BERT),
    "BERT": ("bert", {}, BERT),
    "CamemBERT": ("camembert", {}, BERT | {"max_tokens": 62}),
    "DeBERTa": ("deberta", DEBERTA, BERT | {"positions": "relative"}),
    "DeBERTa v2 and v3": ("deberta-v2", DEBERTA, BERT | {"positions": "relative"}),
    "DistilBERT": ("distilbert", {}, BERT),
    "ELECTRA": ("electra", {"embedding_size": 16}, BERT),
    "ERNIE": ("ernie", {}, BERT),
    "ESM": (
        "esm",
        {"position_embedding_type": "rotary", "mask_token_id": 4},
        BERT | {"positions": "rotary", "norm_place": "pre"},
    ),
    "ModernBERT": (
        "modernbert",
        {"local_attention": 6, "cls_token_id": 0, "sep_token_id": 2},
        BERT | {"positions": "rotary", "norm_place": "pre", "gated": True, "window": WINDOW},
    ),
    "MPNet": ("mpnet", {}, BERT),
    "RoBERTa": ("roberta", {}, BERT | {"max_tokens": 62}),
    "RoFormer": ("roformer", {}, BERT | {"positions": "rotary"}),
    "XLM-R": ("xlm-roberta", {}, BERT),
    "BioGPT": ("biogpt", {}, GPT),
    "BLOOM": ("bloom", {}, GPT | {"positions": "alibi", "d_ff": 4 * D_MODEL}),
    "CodeGen": ("codegen", {}, NEOX),
    "Cohere": ("cohere", {}, LLAMA | {"norm": "layer", "parallel": True}),
    "Falcon": ("falcon", {}, NEOX | {"kv_heads": 1}),
    "Falcon with ALiBi": (
        "falcon",
        {"alibi": True, "parallel_attn": False, "multi_query": False},
        GPT | {"positions": "alibi"},
    ),
    "Gemma": ("gemma", {}, LLAMA),
    "Gemma 2": (
        "gemma2",
        SLIDING | {"attn_logit_softcapping": 2.0, "query_pre_attn_scalar": 8},
        LLAMA | {"norm_place": "both", "cap": 2.0, "window": WINDOW},
    ),
    "Gemma 3": ("gemma3_text", SLIDING, LLAMA | {"norm_place": "both", "window": WINDOW}),
    "Gemma 3, bidirectional": (
        "gemma3_text",
        {"use_bidirectional_attention": True, "sliding_window": 6},
        LLAMA | {"norm_place": "both", "window": WINDOW, "causal": False},
    ),
    "GPT": ("openai-gpt", {}, GPT | {"norm_place": "post", "d_ff": 4 * D_MODEL}),
    "GPT-2": ("gpt2", {}, GPT),
    "GPT-J": ("gptj", {}, NEOX),
    "GPT-Neo": (
        "gpt_neo",
        {"attention_types": [[["global", "local"], 1]], "window_size": WINDOW},
        GPT | {"scaled": False, "window": WINDOW},
    ),
    "GPT-NeoX": ("gpt_neox", {}, NEOX),
    "Granite": (
        "granite",
        {"residual_multiplier": 0.5, "attention_multiplier": 0.25},
        LLAMA | {"additive": False, "scale": 0.25},
    ),
    "Llama": ("llama", {}, LLAMA | {"activation": "silu"}),
    "Mistral": ("mistral", SLIDING, LLAMA | {"window": WINDOW}),
    "Mixtral": ("mixtral", {}, MIXTURE),
    "MPT": ("mpt", {}, GPT | {"positions": "alibi", "d_ff": 4 * D_MODEL}),
    "OLMo": ("olmo", {}, LLAMA | {"norm": "layer"}),
    "OLMo 2": ("olmo2", {}, LLAMA | {"norm_place": "update"}),
    "OLMoE": ("olmoe", {}, MIXTURE),
    "OPT": ("opt", {}, GPT | {"activation": "relu"}),
    "OPT-350m": (
        "opt",
        {"do_layer_norm_before": False, "word_embed_proj_dim": 16},
        GPT | {"norm_place": "post"},
    ),
    "Phi": ("phi", {}, NEOX),
    "Phi-3": ("phi3", {}, LLAMA),
    "Qwen2": ("qwen2", {}, LLAMA),
    "Qwen2-MoE": (
        "qwen2_moe",
        {"shared_expert_intermediate_size": 24},
        MIXTURE | {"d_ff": D_EXPERT, "shared_d_ff": 24},
    ),
    "Qwen3": ("qwen3", {}, LLAMA),
    "Qwen3-MoE": ("qwen3_moe", {}, MIXTURE | {"d_ff": D_EXPERT}),
    "SmolLM3": ("smollm3", {}, LLAMA),
    "StableLM": ("stablelm", {}, LLAMA | {"norm": "layer"}),
    "StarCoder": ("gpt_bigcode", {}, GPT | {"kv_heads": 1}),
    "StarCoder2": ("starcoder2", SLIDING, GPT | {"positions": "rotary", "window": WINDOW}),
    "XGLM": ("xglm", {}, GPT | {"positions": "sinusoidal"}),
    "BART": ("bart", {}, BART),
    "Blenderbot": ("blenderbot", {}, BART | {"norm_place": "pre"}),
    "Flan-T5": (
        "t5",
        {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False} | T5_START,
        T5 | {"gated": True},
    ),
    "M2M100 and NLLB": ("m2m_100", {}, BART | {"positions": "sinusoidal", "norm_place": "pre"}),
    "Marian": ("marian", {"decoder_vocab_size": 261}, BART | {"positions": "sinusoidal"}),
    "mBART": ("mbart", {"decoder_start_token_id": None}, BART | {"norm_place": "pre"}),
    "mT5": ("mt5", {}, T5 | {"gated": True}),
    "Pegasus": ("pegasus", {}, BART | {"positions": "sinusoidal", "norm_place": "pre"}),
    "T5": ("t5", T5_START, T5 | {"activation": "relu"}),
    "UMT5": ("umt5", {}, T5 | {"gated": True}),
}

# Name in the docs → the model's type, its own settings, and words of the reason.
REFUSED = {
    "FNet": ("fnet", {}, "no attention"),
    "GPT-OSS": ("gpt_oss", {}, "sinks"),
    "LFM2": ("lfm2", {"layer_types": ["conv", "full_attention"]}, "lack the usual softmax"),
    "Longformer": ("longformer", {"attention_window": 4}, "its own code for attention"),
    "Mamba": ("mamba", {}, "no attention"),
    "MobileBERT": ("mobilebert", {"intra_bottleneck_size": 16}, "bottleneck"),
}


def families(table):
    """The names as a test's parameters. Without --slow, one family of each kind of code runs."""
    quick = {"BERT", "BLOOM", "Llama", "T5", "GPT-OSS", "Mamba"}
    return [pytest.param(name, marks=[] if name in quick else pytest.mark.slow) for name in table]


def byte_tokenizer(wraps=True):
    """Each byte is a token. With `wraps`, a text stands between <s> and </s>."""
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *bytes_to_unicode().values()]
    kind = transformers.RobertaTokenizer if wraps else transformers.GPT2Tokenizer
    ids = {piece: i for i, piece in enumerate(pieces)}
    return kind(vocab=ids, merges=[], bos_token="<s>", eos_token="</s>", unk_token="<unk>")


def word_tokenizer():
    """BERT's kind, which marks the second sentence of a pair."""
    pieces = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", "tea", "and", "milk"]
    pieces += map(str, range(SMALL["vocab_size"] - len(pieces)))
    return transformers.BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)})


def tiny(model_type, task=None, **settings):
    """A model with eager attention, in which no bias is 0 and no gain is 1."""
    kind = transformers.CONFIG_MAPPING[model_type]
    known = vars(kind())
    config = kind(**{name: value for name, value in SMALL.items() if name in known} | settings)
    if task is None and config.is_encoder_decoder:
        task = transformers.AutoModelForSeq2SeqLM
    elif task is None and kind in transformers.MODEL_FOR_MASKED_LM_MAPPING:
        task = transformers.AutoModelForMaskedLM
    torch.manual_seed(0)
    task = task or transformers.AutoModelForCausalLM
    network = task.from_config(config, attn_implementation="eager").eval().requires_grad_(False)
    for parameter in network.parameters():
        if parameter.dim() == 1:
            parameter += 0.1 * torch.randn_like(parameter)
    return network


def saved(network, folder):
    network.save_pretrained(folder)
    byte_tokenizer().save_pretrained(folder)
    return folder
