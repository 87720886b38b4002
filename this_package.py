"""Makes the folder that holds this file the package `attention_lab`, installed or not.

app.py and its workers run this first, so that a clone always runs its own code.
"""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

if "attention_lab" not in sys.modules:
    spec = ModuleSpec("attention_lab", loader=None, is_package=True)
    spec.submodule_search_locations = [str(Path(__file__).resolve().parent)]
    sys.modules["attention_lab"] = module_from_spec(spec)
