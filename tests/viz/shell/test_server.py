"""`streamlit run app.py`, as a process."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest

from benchmarks import harness
from benchmarks.visitor import Visitor

from .waiting import until

_IMPORT_EVERYTHING = """
import gc, importlib, os, pathlib, pkgutil, sys, threading, torch, attention_lab
def settings():
    return threading.active_count(), torch.get_num_threads(), gc.get_freeze_count(), list(sys.path)
before = settings()
for top in "app", "cli", "model", "viz":
    package = importlib.import_module(f"attention_lab.{top}")
    for found in pkgutil.walk_packages(getattr(package, "__path__", []), f"{package.__name__}."):
        if ".hub" not in found.name or importlib.util.find_spec("transformers"):
            importlib.import_module(found.name)
assert settings() == before, (before, settings())
files = [vars(m).get("__file__") for name, m in sys.modules.items()]
ours = [f for f in files if f and f.startswith(str(pathlib.Path(package.__file__).parents[1]))]
ours = [f for f in ours if "site-packages" not in f]
assert len(ours) == len(set(ours)) > 80, ours
"""


def gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_every_module_imports_once_and_starts_nothing(tmp_path):
    subprocess.run([sys.executable, "-c", _IMPORT_EVERYTHING], cwd=tmp_path, check=True)


@pytest.mark.slow
def test_a_clone_runs_its_own_code_and_takes_the_commands_options(tmp_path):
    clone = tmp_path / "another clone"
    for folder in "assets", "cli", "model", "viz", ".streamlit":
        shutil.copytree(harness.ROOT / folder, clone / folder)
    for file in harness.ROOT.glob("*.py"):
        shutil.copy(file, clone)
    lesson = clone / "viz" / "lessons" / "positions.py"
    changed = lesson.read_text("utf-8").replace("_PAPERS_BASE = 10_000", "_PAPERS_BASE = 100")
    lesson.write_text(changed, "utf-8")
    port, first_port = harness.free_port(), harness.free_port()
    line = [sys.executable, "-m", "streamlit", "run", "app.py", f"--server.port={first_port}"]
    line += ["--server.headless=true", "--", "--port", str(port)]
    with harness.running(line, port, cwd=clone) as server, Visitor(server.port) as visitor:
        assert "{100^{2i" in visitor.open("positions").of("markdown")[0].body
        assert f"Attention Lab is at http://127.0.0.1:{port}\n" in server.log.read_text("utf-8")


def test_port_keeps_streamlits_other_flags_and_frees_its_port(tmp_path):
    port, first_port = harness.free_port(), harness.free_port()
    line = [sys.executable, "-m", "streamlit", "run", str(harness.ROOT / "app.py")]
    line += [f"--server.port={first_port}", "--server.headless=true", "--server.baseUrlPath=lab"]
    line += ["--server.enableXsrfProtection=false", "--", f"--port={port}", "--host=127.0.0.1"]
    with harness.running(line, port), closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/lab/_stcore/health")
        response = connection.getresponse()
        assert response.status == 200 and "xsrf" not in response.getheader("set-cookie", "")
        socket.create_server(("127.0.0.1", first_port)).close()


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not list a process's libraries")
def test_the_server_imports_neither_torch_nor_pandas(server, visitor):
    for url in visitor.open("attention").downloads.values():
        with visitor.fetch(url) as response:
            assert response.read()
    libraries = [Path(each.path) for each in psutil.Process(server.process.pid).memory_maps()]
    assert libraries and not any({"torch", "pandas"} & set(path.parts) for path in libraries)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["kill"] if os.name == "nt" else ["kill", "ctrl+c"])
def test_no_worker_or_file_outlives_the_server_even_while_someone_trains(ending, tmp_path):
    def hear_ctrl_c():  # a test run in the background would pass on that it ignores it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    options = {"env": os.environ | {"TMPDIR": str(tmp_path)}}
    options |= {"preexec_fn": hear_ctrl_c} if ending == "ctrl+c" else {}
    with harness.app(**options) as server, Visitor(server.port) as visitor:
        visitor.open("train-your-own", layers=3)
        visitor.click("start")
        until(lambda: any(bar.value for bar in visitor.refresh().of("progress")))
        workers = psutil.Process(server.process.pid).children(recursive=True)
        assert len(workers) >= 2 and list(tmp_path.glob("attention-lab-*/*"))
        server.process.kill() if ending == "kill" else server.process.send_signal(signal.SIGINT)
        until(lambda: server.process.poll() is not None and all(map(gone, workers)))
        assert "Traceback" not in server.log.read_text("utf-8")
        assert not list(tmp_path.glob("attention-lab-*"))
