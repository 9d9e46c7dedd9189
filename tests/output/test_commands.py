"""The commands write through the ledger."""

from pathlib import Path

import pytest

from kartta.cli import main


@pytest.mark.parametrize(
    "command",
    [
        "apply absent.kartta absent.csv -o mine.csv",
        "export absent.kartta -o mine.cod",
        "import absent.cod -o mine.kartta",
        "generate line -o mine.csv",
        "lab chain -o .",
    ],
)
def test_the_users_file_is_kept(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    mine = Path("report.html" if command.startswith("lab") else command.split()[-1])
    mine.write_text("mine", encoding="utf-8")
    with pytest.raises(SystemExit, match="2"):
        main(command.split())
    assert "did not write" in " ".join(capsys.readouterr().err.split())
    assert mine.read_text(encoding="utf-8") == "mine"
