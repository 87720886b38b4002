"""Messages on the terminal, from the app and from the commands: one line each."""

import argparse
import sys
from typing import NoReturn


class OneLineParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def note(message: str) -> None:
    print("attention-lab:", *message.split(), file=sys.stderr)
