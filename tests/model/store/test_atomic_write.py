import os
import stat
import subprocess
import sys

import pytest

from attention_lab.atomic import atomic_write

posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows has no such files")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "kept.txt").write_bytes(b"old")
    return tmp_path / "kept.txt"


def test_the_file_changes_only_when_the_block_ends(path):
    with atomic_write(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_bytes() == b"old"
    assert path.read_bytes() == b"new"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("failure", [OSError(28, "No space left"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(path, failure):
    with pytest.raises(type(failure)), atomic_write(path) as file:
        file.write(b"half")
        raise failure
    assert path.read_bytes() == b"old"
    assert list(path.parent.iterdir()) == [path]


def test_an_error_names_the_file_that_was_asked_for(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"out\.txt"), atomic_write(tmp_path / "no/out.txt"):
        pytest.fail("the folder does not exist")


@posix_only
def test_links_and_permissions_are_kept(path):
    link = path.with_name("link")
    link.symlink_to(path)
    path.chmod(0o600)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink() and path.read_bytes() == b"new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@posix_only
def test_standard_output_can_be_written_to():
    program = (
        "from attention_lab.atomic import atomic_write\n"
        "with atomic_write('/dev/stdout') as file: file.write(b'piped')"
    )
    assert subprocess.check_output([sys.executable, "-c", program]) == b"piped"
