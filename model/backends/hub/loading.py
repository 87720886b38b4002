"""Loads a transformers model, or says in one sentence why it cannot be shown."""

from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoTokenizer

from ...errors import LabError
from ...store.checkpoint import BUILD_LOCK
from .backend import HubBackend
from .files import Progress, check_memory, check_safetensors, fetch
from .probing import IMPLEMENTATION, register_attention

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

_LOCAL: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


def load_hub_model(name: str, folder: Path | None, progress: Progress | None) -> HubBackend:
    folder = folder or fetch(name, progress)
    check_safetensors(name, [file.name for file in folder.iterdir()])
    try:
        with BUILD_LOCK:
            return _load(name, folder)
    except LabError:
        raise
    except Exception as error:  # other people's models fail in every way that Python has
        reason = str(error).strip().split("\n")[0][:200] or type(error).__name__
        message = f"{name} is not a Transformer that can be shown here: {reason}"
        raise LabError(message, "unsupported", name=name, reason=reason) from error


def _load(name: str, folder: Path) -> HubBackend:
    config = AutoConfig.from_pretrained(folder, **_LOCAL)
    register_attention()
    kind = _model_class(config)
    with torch.device("meta"):  # counts the parameters without making them
        check_memory(name, 4 * kind.from_config(config, trust_remote_code=False).num_parameters())
    network, report = kind.from_pretrained(
        folder,
        attn_implementation=IMPLEMENTATION,
        dtype=torch.float32,
        use_safetensors=True,
        output_loading_info=True,
        **_LOCAL,
    )
    missing = sorted(report["missing_keys"])
    # An encoder saved for classifying or embedding has no output layer, and is still worth a look.
    in_body = [key for key in missing if key.startswith(network.base_model_prefix + ".")]
    if needed := (missing if network.can_generate() else in_body):
        raise LabError(f"{name} lacks the weights {', '.join(needed[:3])}")
    tokenizer = AutoTokenizer.from_pretrained(folder, **_LOCAL)
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise LabError(f"{name} has no tokenizer files")
    return HubBackend(
        name, network, tokenizer, "none" if missing else "tokens", network.can_generate()
    )


def _model_class(config: Any) -> Any:
    if config.is_encoder_decoder:
        choices = [(transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING, "Seq2SeqLM")]
    else:
        choices = [
            (transformers.MODEL_FOR_MASKED_LM_MAPPING, "MaskedLM"),
            (transformers.MODEL_FOR_CAUSAL_LM_MAPPING, "CausalLM"),
        ][getattr(config, "is_decoder", False) :]
    for mapping, task in choices:
        if type(config) in mapping:
            return getattr(transformers, f"AutoModelFor{task}")
    raise NotImplementedError(f"{config.model_type} is not a language model")
