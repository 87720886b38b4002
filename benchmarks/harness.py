"""Starts servers and browsers on loopback, for the benchmarks and the tests."""

import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parent.parent
BERT = "google-bert/bert-base-uncased"
APP = [sys.executable, "-P", "-m", "attention_lab.cli"]
_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@dataclass
class Server:
    port: int
    process: subprocess.Popen
    log: Path

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def workers(self) -> list[psutil.Process]:
        return psutil.Process(self.process.pid).children()

    def processes(self) -> list[psutil.Process]:
        return [psutil.Process(self.process.pid), *self.workers()]

    def usage(self) -> tuple[float, float]:
        """Resident megabytes and CPU seconds, summed over the server and its workers."""
        megabytes = seconds = 0.0
        for each in self.processes():
            with suppress(psutil.NoSuchProcess):
                megabytes += each.memory_info().rss / 1e6
                seconds += sum(each.cpu_times()[:4])
        return megabytes, seconds


@contextmanager
def running(command: Sequence[str], port: int, **options) -> Iterator[Server]:
    """Run a command until the block ends. The block starts once the port answers."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        with log.open("wb") as output:
            options.setdefault("cwd", folder)
            process = subprocess.Popen(command, stdout=output, stderr=output, **options)
        try:
            deadline = time.monotonic() + 180
            while not _answers(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"no server came up: {log.read_text(encoding='utf-8')}")
                time.sleep(0.02)
            yield Server(port, process, log)
        finally:
            process.terminate()
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def _answers(port: int) -> bool:
    """Streamlit opens its port before the app has started, so this waits for a reply too."""
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=180) as probe:
        probe.sendall(b"GET /_stcore/health HTTP/1.0\r\n\r\n")
        return bool(probe.recv(1))
    return False


def app(*flags: str, settings: Sequence[str] = (), checkout: Path = ROOT, **options):
    """The app as users start it. `settings` are Streamlit's, and `flags` are ours."""
    port = free_port()
    settings = [f"--server.port={port}", "--server.headless=true", *settings]
    command = [sys.executable, "-m", "streamlit", "run", str(checkout / "app.py"), *settings]
    return running([*command, "--", *flags], port, **options)


def script(path: Path, *flags: str):
    """Any Streamlit script, with no browser opened for it."""
    port = free_port()
    settings = [f"--server.port={port}", "--server.address=127.0.0.1", "--server.headless=true"]
    quiet = ["--browser.gatherUsageStats=false", "--server.fileWatcherType=none"]
    command = [sys.executable, "-m", "streamlit", "run", str(path), *settings, *quiet, *flags]
    return running(command, port)


def find_chromium() -> str | None:
    names = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_QUIET)
        yield browser
        browser.close()
