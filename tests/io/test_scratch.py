"""A mapped file whose disk fills would kill napari, so its room is taken when it is made."""

import errno
import os
import tempfile

import numpy as np
import pytest

from napari_linearseg.core.errors import LinearsegError
from napari_linearseg.io import scratch

SHAPE = (300, 1000)


def failing(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.fixture(autouse=True, params=["as it is", "cannot promise room", "macOS"])
def system(request, monkeypatch):
    monkeypatch.setattr("napari_linearseg.core.data.arrays.MEMORY_PIXELS", 1000)
    if request.param == "macOS":
        monkeypatch.delattr(os, "posix_fallocate", raising=False)
    elif request.param == "cannot promise room":
        monkeypatch.setattr(os, "posix_fallocate", failing(errno.EOPNOTSUPP), raising=False)


@pytest.mark.skipif(os.name == "nt", reason="Windows does not count a file's blocks.")
def test_the_file_has_no_holes(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: (tmp_path / "room").open("w+b"))
    assert not scratch.blank(SHAPE, np.float32).any()
    assert 512 * (tmp_path / "room").stat().st_blocks >= 4 * np.prod(SHAPE)


def test_too_little_room_gets_a_sentence():
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(LinearsegError, match="Free some room"):
            scratch.blank(SHAPE, np.float32)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
