"""What a hub model expects around a text: its chat template, or T5's task prefix."""

import re
from typing import Any

from ...errors import LabError
from ..architecture import Template

# How a text begins that names its own task (Raffel et al. 2020, appendix D).
_TASK = re.compile(
    r"\s*(translate\b[^:]{0,60}|summari[sz]e|question:.*\bcontext"
    r"|(cola|sst2|stsb|mrpc|qqp|mnli|qnli|rte|cb|copa|multirc|record|wic|wsc)( \w+)?)\s*:",
    re.IGNORECASE | re.DOTALL,
)


def find_template(config: Any, tokenizer: Any) -> Template | None:
    if tokenizer.chat_template:
        return "chat"
    return "prefix" if _translation_prefix(config) else None


def as_chat(tokenizer: Any, text: str) -> str:
    """The text as a user's message, after any system prompt that the template supplies."""
    message = {"role": "user", "content": text}
    try:
        return tokenizer.apply_chat_template([message], add_generation_prompt=True, tokenize=False)
    except Exception as error:  # a template is a program, and may raise anything
        reason = str(error)[:200]
        raise LabError(f"the chat template failed: {reason}", "template", reason=reason) from error


def with_prefix(config: Any, text: str) -> str:
    """The text after the model's first translation task, unless it names a task of its own."""
    known = tuple(prefix.strip() for prefix in _prefixes(config).values())
    if _TASK.match(text) or text.lstrip().startswith(known):
        return text
    return _translation_prefix(config) + text


def _translation_prefix(config: Any) -> str:
    prefixes = _prefixes(config)
    return next((prefixes[task] for task in prefixes if task.startswith("translation")), "")


def _prefixes(config: Any) -> dict[str, str]:
    tasks = getattr(config, "task_specific_params", None) or {}
    return {
        task: settings["prefix"]
        for task, settings in tasks.items()
        if isinstance(settings, dict) and (settings.get("prefix") or "").strip()
    }
