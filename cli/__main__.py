"""Lets `python -m attention_lab.cli` stand in for the attention-lab command."""

import sys

from . import main

if __name__ == "__main__":
    sys.exit(main())
