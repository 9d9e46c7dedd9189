"""The words of a printed command reach the program as they were."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest

from kartta import wording
from kartta.wording import command_spelling, option, shell_word


@pytest.mark.skipif(shutil.which("sh") is None, reason="needs sh")
def test_sh_gives_back_each_word():
    words = ["a", "", "b c", "Spec*", "it's", 'a "b"', "$HOME", "`x`", "a&b", "a\\b", "a\\\\b", "a\\", "é;"]
    line = "printf '%s\\n' " + " ".join(map(shell_word, words))
    assert subprocess.check_output(["sh", "-c", line], encoding="utf-8").splitlines() == words


def test_hints_use_the_quotes_that_cmd_knows(monkeypatch):
    with command_spelling():
        assert (option("use", "Spec *"), option("use", "pH")) == ('--use "Spec *"', "--use pH")
    monkeypatch.setattr(wording, "os", SimpleNamespace(name="nt"))
    words = ["cost $", 'pipe 2"', "C:\\my data\\"]
    assert [shell_word(word) for word in words] == ['"cost $"', '"pipe 2"""', '"C:\\my data\\\\"']
