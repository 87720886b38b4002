"""Downloads, jobs and trained models, as visitors of a running server meet them."""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.visitor import Visitor

from .waiting import until


def ending_in(screen, ending):
    return next(url for name, url in screen.downloads.items() if name.endswith(ending))


def status_of(visitor, url):
    with visitor.fetch(url) as response:
        return response.status


def has_button(screen, key):
    return any(button.id.endswith(f"-{key}") for button in screen.of("button"))


def until_under_way(visitor):
    until(lambda: any(bar.value for bar in visitor.refresh().of("progress")))


def test_a_download_arrives_whole_on_a_slow_line_while_others_click(server, visitor, bundled):
    text = "My sister bought a red car yesterday."
    url = ending_in(visitor.open("attention", text=text), ".npz")
    with Visitor(server.port) as other:
        other.open("attention", text="Hello.")
        with visitor.fetch(url) as response:
            content = response.read(100)
            for head in range(3):
                assert (
                    status_of(other, ending_in(other.open("attention", head=head), ".csv")) == 200
                )
            content += response.read()
    assert response.getheader("content-disposition").startswith("attachment")
    expected = bundled.trace(text).attention["cross"].weights
    assert_allclose(np.load(io.BytesIO(content))["cross"], expected, atol=1e-5)
    assert status_of(visitor, url.replace("files/", "files/0")) == 404


def test_a_trained_model_is_private_and_stays_until_its_visitor_gives_it_up(server):
    with Visitor(server.port, cookie="ann") as ann, Visitor(server.port, cookie="ben") as ben:
        ann.open("train-your-own", layers=1)
        ann.click("start")
        until_under_way(ann)
        url = ending_in(ann.click("stop"), ".zip")
        assert status_of(ben, url) == 404
        with ann.fetch(url) as response:
            assert "model.safetensors" in str(
                zipfile.ZipFile(io.BytesIO(response.read())).namelist()
            )

        ann.open("train-your-own", layers=2)
        asked = ann.click("start")
        assert has_button(asked, "replace") and not asked.of("progress")
        assert not ann.click("keep").of("progress")
        opened = ann.open("attention", model="mine")
        assert opened.drawings[0]["shape"][0] == 1
        assert status_of(ben, ending_in(opened, ".csv")) == 404
        assert status_of(ann, ending_in(opened, ".csv")) == 200

        ann.open("train-your-own", layers=2)
        ann.click("start")
        ann.click("replace")
        until_under_way(ann)
        ann.click("stop")
        assert ann.open("attention", model="mine").drawings[0]["shape"][0] == 2


def test_the_handout_is_a_job_that_goes_on_beside_another_and_can_be_stopped(server, visitor):
    visitor.open("positions", text="We read a long book in the garden.")
    url = visitor.open_panel("teachers").downloads["handout.html"]
    with ThreadPoolExecutor(1) as pool:
        status = pool.submit(status_of, visitor, url)
        until_under_way(visitor)
        assert "Making handout.html" in visitor.open("explain").markup
        until(lambda: visitor.refresh().drawings)
        assert "Making handout.html" in visitor.screen.markup
        visitor.open("positions")
        visitor.click("stop")
        assert status.result() == 204


@pytest.mark.slow
def test_the_handout_arrives(visitor):
    visitor.open("positions", text="Hello.")
    with visitor.fetch(visitor.open_panel("teachers").downloads["handout.html"]) as response:
        assert b"Attention Lab: Hello." in response.read()
