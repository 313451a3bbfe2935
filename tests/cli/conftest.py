import csv
import io

import pytest
from click.testing import CliRunner

from voisin.cli import main


@pytest.fixture
def predict(tmp_path, monkeypatch):
    """Runs the command in a folder of its own, on the contents of train.csv and new.csv."""
    monkeypatch.chdir(tmp_path)

    def run(train, new, *options, target="y"):
        for name, content in [("train.csv", train), ("new.csv", new)]:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        arguments = ["predict", "train.csv", "new.csv", "--target", target, *options]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        result.predictions = [row[-1] for row in csv.reader(io.StringIO(result.stdout))][1:]
        return result

    return run
