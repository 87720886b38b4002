"""Downloads from a small imitation of the hub, on this computer."""

import errno
import hashlib
import io
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import torch

from attention_lab import model

from .families import byte_tokenizer, tiny

NAME, COMMIT, LATER = "someone/tiny", "c" * 40, "d" * 40


class Hub(BaseHTTPRequestHandler):
    commit = COMMIT

    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        hub.asked.append(path)
        file = path.rpartition("/")[2]
        for part, (status, code) in hub.failures.items():
            if part in path:
                return self.answer(b"{}", status, {"X-Error-Code": code})
        if NAME not in path:
            return self.answer(b"{}", 404, {"X-Error-Code": "RepoNotFound"})
        named = re.search(r"/(?:resolve|revision|tree)/([^/]+)", path)
        revision = named[1] if named else "main"
        self.commit = hub.branches.get(revision, revision)
        if self.commit not in (COMMIT, LATER):
            return self.answer(b"{}", 404, {"X-Error-Code": "RevisionNotFound"})
        files = hub.files | (hub.later if self.commit == LATER else {})
        if "/resolve/" in path:
            hub.branches |= hub.moves
            return self.answer(files[file], 200, {"ETag": digest(files[file])})
        listing = [
            {
                "type": "file",
                "path": name,
                "rfilename": name,
                "size": len(data),
                "oid": digest(data),
            }
            for name, data in files.items()
        ]
        info = {"id": NAME, "sha": self.commit, "siblings": listing}
        return self.answer(json.dumps(listing if "/tree/" in path else info).encode(), 200, {})

    do_HEAD = do_GET

    def answer(self, body, status, headers):
        self.send_response(status)
        for name, value in (
            headers | {"Content-Length": len(body), "X-Repo-Commit": self.commit}
        ).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def digest(data):
    return hashlib.sha1(data).hexdigest()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    import huggingface_hub
    from huggingface_hub import constants

    tokenizer = byte_tokenizer()
    tokenizer.chat_template = "Q: {{ messages[0].content }} A:"
    tokenizer.save_pretrained(tmp_path / "model")
    tiny("gpt2").save_pretrained(tmp_path / "model", max_shard_size="40KB")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.files = {file.name: file.read_bytes() for file in (tmp_path / "model").iterdir()}
    server.shards = sorted(name for name in server.files if name.endswith(".safetensors"))
    server.files |= {"pytorch_model.bin": b"pickle", "own.py": b"code", "all_results.json": b"{}"}
    server.later = {"chat_template.jinja": b"Later: {{ messages[0].content }}"}
    server.branches, server.moves = {"main": COMMIT, "v2": LATER}, {}
    server.asked, server.failures = [], {}
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", address)
    monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda seconds: None)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def code(name=NAME, **options):
    with pytest.raises(model.LabError) as refused:
        model.load(name, **options)
    return refused.value.code


def prompt(name=NAME):
    return "".join(token.text for token in model.load(name).trace("Hi").source)


def cache_as_transformers_does(files):
    import huggingface_hub

    for file in files:
        huggingface_hub.hf_hub_download(NAME, file)


@pytest.mark.parametrize("revision", ["v2", LATER])
def test_a_revision_is_named_after_an_at_sign_and_then_needs_no_hub(hub, revision):
    assert (prompt(f"{NAME}@{revision}"), prompt()) == ("Later: Hi", "Q: Hi A:")
    hub.asked.clear()
    assert prompt(f"{NAME}@{revision}") == "Later: Hi" and hub.asked == []
    assert code(f"{NAME}@v3") == "no_revision"


def test_a_branch_that_moves_during_the_download_gives_one_revision(hub):
    hub.files = dict(sorted(hub.files.items(), reverse=True))  # the template is not the first
    hub.moves["main"] = LATER
    assert prompt() == "Q: Hi A:"


def test_what_transformers_cached_in_part_is_completed(hub):
    cache_as_transformers_does(file for file in hub.files if file != "chat_template.jinja")
    assert prompt() == "Q: Hi A:"


def test_what_transformers_cached_in_full_needs_no_hub(hub):
    cache_as_transformers_does(hub.files)
    hub.failures["/"] = 502, ""
    assert prompt() == "Q: Hi A:"


def test_pickled_weights_are_fetched_for_the_host_and_never_for_a_visitor(hub):
    pickled = io.BytesIO()
    torch.save(tiny("gpt2").state_dict(), pickled)
    hub.files = {name: data for name, data in hub.files.items() if "safetensors" not in name}
    hub.files["pytorch_model.bin"] = pickled.getvalue()
    assert code(from_visitor=True) == "no_safetensors"
    assert not [path for path in hub.asked if "/resolve/" in path]
    assert prompt() == "Q: Hi A:" and code(from_visitor=True) == "no_safetensors"


@pytest.mark.parametrize("name", ["runs/mnie", "./mnie", "a/b/c", "~/no-such-model", Path("mnie")])
def test_a_missing_folder_is_never_sent_to_the_hub(hub, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    assert code(name) == "no_folder" and hub.asked == []


def test_a_download_has_the_chat_template_and_no_code_and_then_needs_no_hub(hub):
    backend = model.load(NAME)
    assert "".join(token.text for token in backend.trace("Hi", chat=True).source) == "Q: Hi A:"
    assert not [path for path in hub.asked if path.endswith((".bin", ".py", "_results.json"))]
    hub.asked.clear()
    assert model.load(NAME).info == backend.info and hub.asked == []


def test_a_mirror_that_cannot_list_a_snapshot_still_serves_a_model(hub):
    hub.failures["/tree/"] = 404, ""
    assert model.load(NAME).info.generates


def test_an_interrupted_download_resumes_with_the_missing_shard(hub):
    hub.failures[hub.shards[-1]] = 503, ""
    assert len(hub.shards) > 1 and code() == "hub_down"
    hub.failures.clear()
    hub.asked.clear()
    reports = []
    model.load(NAME, lambda *report: reports.append(report))
    fetched = {path.rpartition("/")[2] for path in hub.asked if "/resolve/" in path}
    assert hub.shards[-1] in fetched and hub.shards[0] not in fetched
    total = sum(len(hub.files[shard]) for shard in hub.shards)
    assert reports[-1] == (total, total)


def test_progress_counts_each_byte_once(hub):
    """The hub's library reports bytes twice: as they arrive, and as they are written."""
    reports = []
    model.load(NAME, lambda done, total: reports.append(done))
    sizes = [len(hub.files[shard]) for shard in hub.shards]
    assert len(set(reports) - {0}) == len(sizes) and max(reports) == sum(sizes)


@pytest.mark.parametrize(
    ("where", "status", "error", "expected"),
    [
        ("/resolve/", 401, "GatedRepo", "gated"),
        ("/resolve/", 403, "GatedRepo", "gated"),
        ("/api/", 429, "", "rate_limit"),
        ("/resolve/", 429, "", "rate_limit"),
        ("/api/", 502, "", "hub_down"),
        ("/api/", 401, "", "unknown"),
    ],
)
def test_a_refusal_by_the_hub_is_reported_with_its_cause(hub, where, status, error, expected):
    hub.failures[where] = status, error
    assert code() == expected


def test_a_wrong_name_and_an_adapter_are_told_apart(hub):
    hub.files = {"adapter_config.json": b"{}", "adapter_model.safetensors": b""}
    assert (code("nobody/nothing"), code()) == ("unknown", "adapter")


def test_a_full_disk_is_reported_as_that(hub, monkeypatch):
    def write(*arguments, **options):
        raise OSError(errno.ENOSPC, "the disk is full")

    monkeypatch.setattr("huggingface_hub.file_download.http_get", write)
    assert code() == "disk_full"


def test_with_no_network_a_model_that_was_never_downloaded_says_so(hub):
    hub.shutdown()
    hub.server_close()
    assert code() == "offline"
