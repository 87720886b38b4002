"""Starts the app's server, from any folder."""

import os
import socket
import threading
from collections.abc import Sequence
from pathlib import Path

_ROOT = Path(__file__).resolve().parent


def serve(host: str, port: int, models: Sequence[str], any_model: bool) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise OSError(f"cannot listen on {host} port {port}: {error.strerror}") from error

    # NumPy's arrays here are small, and its idle threads would spin on a core that pages need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from streamlit.web import cli

    from attention_lab.viz.shell import options

    options.host = options.Host(tuple(dict.fromkeys(models)), any_model)
    if models:  # a wrong name fails here, not in front of the class
        from attention_lab.viz.shell import models as shelf

        for name in reversed(options.host.models):
            print(f"loading {name}", flush=True)
            shelf.request(name).future.result()
    threading.Thread(target=_warm_up, daemon=True).start()
    print(f"Attention Lab is at {options.address(host, port)}", flush=True)
    flags = {
        "server.address": host,
        "server.port": port,
        # Streamlit's own greeting would ask a web service for this computer's public address.
        "logger.hideWelcomeMessage": True,
    }
    arguments = [f"--{name}={value}" for name, value in flags.items()]
    cli.main(["run", str(_ROOT / "asgi.py"), *arguments], standalone_mode=False)


def _warm_up() -> None:
    """Import torch and load the model while the server starts and the browser loads the page."""
    from attention_lab.viz.shell import models

    models.bundled()
