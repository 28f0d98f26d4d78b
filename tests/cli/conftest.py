from types import SimpleNamespace

import pytest

from napari_linearseg.cli import main


@pytest.fixture
def linearseg(capsys):
    """Run the command in this process."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
