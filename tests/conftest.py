import json
import os
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import settings

from commands.app import app

os.environ["ROBPCA_DEBUG"] = "1"  # an unexpected error shows as itself, not as exit status 2
os.environ["MPLBACKEND"] = "agg"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=15, database=None)
settings.load_profile("seeded")


def refuse(word):
    raise ValueError(f"{word} in the JSON")


class Cli:
    def __call__(self, *args, input=None):
        return CliRunner().invoke(app, [str(arg) for arg in args], input=input, catch_exceptions=False)

    def json(self, *args, input=None):
        """The strict JSON of a command that must not refuse."""
        result = self(*args, "--json", input=input)
        assert result.exit_code in (0, 1), result.stderr
        return json.loads(result.stdout, parse_constant=refuse)

    def refusal(self, *args, input=None):
        """The message of a command that must refuse."""
        result = self(*args, input=input)
        assert result.exit_code == 2, result.stdout
        return result.stderr


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """The command line, run in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Cli()


@pytest.fixture
def save(tmp_path):
    """Write a DataFrame, an array, text or bytes to a file, and give its path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            frame = content if isinstance(content, pd.DataFrame) else pd.DataFrame(content).add_prefix("t")
            frame.to_csv(path, index=frame.index.name is not None)
        return path

    return write


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which is no part of the project."""
    folder = Path(os.environ.get("ROBPCA_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set ROBPCA_DATA to the folder of public data sets")
    return folder
