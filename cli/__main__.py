"""Lets `python -m attention_lab.cli` stand in for the attention-lab command."""

import sys

from . import main

sys.exit(main())
