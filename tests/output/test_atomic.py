"""The library replaces the path that it is given, in one step, and leaves nothing else."""

import errno
import os

import pytest

from kartta import DataError, UsageError
from kartta.output import output_file


def write(path, text, **options):
    with output_file(path, **options) as temporary:
        temporary.write_text(text, encoding="utf-8")


def contents(folder):
    return {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}


def test_any_file_is_replaced_and_nothing_hidden_is_left(tmp_path):
    (tmp_path / "a.csv").write_text("mine", encoding="utf-8")
    write(tmp_path / "a.csv", "new")
    assert contents(tmp_path) == {"a.csv": "new"}


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left on device"), DataError)],
)
def test_a_failure_keeps_the_earlier_file_and_makes_no_folder(tmp_path, fault, raised):
    write(tmp_path / "a.csv", "old")
    for path in tmp_path / "a.csv", tmp_path / "new" / "folder" / "a.csv":
        with pytest.raises(raised), output_file(path) as temporary:
            temporary.write_text("half", encoding="utf-8")
            raise fault
    assert contents(tmp_path) == {"a.csv": "old"}


def test_an_input_a_folder_and_an_impossible_place_are_refused(tmp_path):
    write(path := tmp_path / "a.csv", "old")
    with pytest.raises(UsageError, match="is an input"):
        write(path, "new", inputs=[tmp_path / ".." / tmp_path.name / "a.csv"])
    for place in tmp_path, path / "b.csv":
        with pytest.raises(UsageError, match="Cannot write"):
            write(place, "new")
    assert contents(tmp_path) == {"a.csv": "old"}


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")
def test_a_link_is_followed_and_a_private_file_stays_private(tmp_path):
    write(path := tmp_path / "a.csv", "old")
    path.chmod(0o600)
    (tmp_path / "link.csv").symlink_to(path)
    write(tmp_path / "link.csv", "new")
    assert contents(tmp_path) == {"a.csv": "new", "link.csv": "new"}
    assert path.stat().st_mode & 0o777 == 0o600
