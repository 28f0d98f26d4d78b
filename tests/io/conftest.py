import pytest

from napari_linearseg.cli import main


@pytest.fixture
def all_is_large(monkeypatch):
    """Small files take the path of those that do not fit in memory."""
    monkeypatch.setattr("napari_linearseg.io.reading.LAZY_BYTES", 0)
    monkeypatch.setattr("napari_linearseg.core.data.arrays.MEMORY_PIXELS", 2000)
    monkeypatch.setattr("napari_linearseg.core.data.arrays.BLOCK_VALUES", 2000)


@pytest.fixture(params=["in memory", "on disk"])
def either_size(request):
    if request.param == "on disk":
        request.getfixturevalue("all_is_large")


@pytest.fixture
def run(capsys):
    """Run the command, check its exit status, and return its complaints."""

    def run(*arguments, status=0):
        ended = main([str(argument) for argument in arguments])
        complaints = capsys.readouterr().err
        assert ended == status, complaints
        return complaints

    return run
