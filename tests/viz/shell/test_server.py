"""`streamlit run app.py`, as a process."""

import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from benchmarks import harness
from benchmarks.visitor import Visitor

from .test_runner import until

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
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_every_module_imports_once_and_starts_nothing(tmp_path):
    subprocess.run([sys.executable, "-c", _IMPORT_EVERYTHING], cwd=tmp_path, check=True)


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
        libraries = psutil.Process(server.process.pid).memory_maps()
        assert not any("libtorch" in each.path or "pandas" in each.path for each in libraries)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_server_even_while_someone_trains(ending):
    def hear_ctrl_c():  # a test run in the background would pass on that it ignores it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with harness.app(preexec_fn=hear_ctrl_c) as server, Visitor(server.port) as visitor:
        visitor.open("train-your-own", layers=3)
        visitor.click("start")
        until(lambda: "Step " in visitor.refresh().markup)
        workers = psutil.Process(server.process.pid).children()
        assert len(workers) == 2
        server.process.send_signal(ending)
        until(lambda: server.process.poll() is not None and all(map(gone, workers)))
        assert "Traceback" not in server.log.read_text("utf-8")
