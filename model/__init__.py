"""The Transformer, and all that is computed from it. Start reading at `transformer.py`.

The names below are the public interface; the submodules are private and may change.
"""

from .analysis.explanation import Explanation, explain, explain_translation
from .analysis.tables import head_importance, head_scores, logit_lens, rollout
from .backends.backend import Backend
from .backends.capture import capture
from .backends.generation import Generation
from .backends.loading import load
from .decoding import Sampling
from .errors import LabError
from .probe import Probe
from .store.export import load_trace, save_trace, to_json
from .trace import Trace
from .transformer import Config, Transformer

__all__ = [
    "Backend",
    "Config",
    "Explanation",
    "Generation",
    "LabError",
    "Probe",
    "Sampling",
    "Trace",
    "Transformer",
    "capture",
    "explain",
    "explain_translation",
    "head_importance",
    "head_scores",
    "load",
    "load_trace",
    "logit_lens",
    "rollout",
    "save_trace",
    "to_json",
]
