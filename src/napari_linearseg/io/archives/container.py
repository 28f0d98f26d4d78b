"""The container of models, banks and projects: a zip of versioned JSON and .npy arrays."""

import dataclasses
import json
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, PositiveInt, ValidationError

from ...core.errors import LinearsegError, require
from ..atomic import atomic_path
from .migrations import VERSION, upgraded

MANIFEST = "manifest.json"
FORMAT = "napari-linearseg"
MAX_UNPACKED_BYTES = 512 * 2**20
MAX_MANIFEST_BYTES = 16 * 2**20
NPY_HEADER_BYTES = 128

T = TypeVar("T")


class NewerFile(Exception):
    """The file uses something that this version lacks; the message names it."""


class _Refusal(Exception):
    """The file is refused; the message ends a sentence that starts with the file's name."""


class _Header(BaseModel):
    version: PositiveInt


def write_archive(
    path: Path,
    holds: str,
    content: Any,
    *,
    packed: tuple[str, ...] = (),
    max_bytes: int = MAX_UNPACKED_BYTES,
) -> None:
    """Write a tree of dataclasses, tuples, arrays and plain values; equal trees, equal bytes.

    The arrays in fields named in `packed` are compressed.
    """
    arrays: dict[str, np.ndarray] = {}
    manifest = {"format": FORMAT, "version": VERSION, "holds": holds}
    manifest[holds] = _plain(content, holds, arrays)
    text = json.dumps(manifest, indent=1)
    size = len(text) + sum(array.nbytes + NPY_HEADER_BYTES for array in arrays.values())
    require(
        size <= max_bytes and len(text) <= MAX_MANIFEST_BYTES,
        f"Cannot write {path}: {size // 2**20} MiB is too much for a {holds}.",
    )
    with atomic_path(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), text)
        for name, array in arrays.items():
            member = zipfile.ZipInfo(name)
            if Path(name).stem in packed:
                member.compress_type = zipfile.ZIP_DEFLATED
            member.file_size = array.nbytes  # tells zipfile when it needs 64-bit sizes
            with archive.open(member, "w") as stream:
                np.save(stream, array, allow_pickle=False)


def read_archive(
    path: Path, builders: Mapping[str, Callable[[Any], T]], *, max_bytes: int = MAX_UNPACKED_BYTES
) -> T:
    """Read an archive, and build what it holds with the one of `builders` that has that key.

    A builder gets the record in the newest format, with arrays in place of their names. A file that
    is foreign, damaged, newer, or unpacks to over `max_bytes` raises a `LinearsegError`.
    """
    wanted = " or ".join(builders)
    try:
        stream = path.open("rb")
    except OSError as error:
        raise LinearsegError(f"Cannot read {path}: {error.strerror}.") from error
    with stream:
        if stream.read(2) != b"PK":
            raise LinearsegError(f"{path} is not a linearseg {wanted} file.")
        try:
            with zipfile.ZipFile(stream) as archive:
                return _content(archive, builders, wanted, max_bytes)
        except _Refusal as refusal:
            raise LinearsegError(f"{path} {refusal}.") from None
        except NewerFile as lack:
            raise LinearsegError(
                f"{path} was saved by a newer napari-linearseg: it uses {lack}. Upgrade to open it."
            ) from None
        except Exception as error:  # Zip, JSON and NumPy each have their own for damage.
            raise LinearsegError(f"{path} is damaged: {_cause(error)}.") from error


def _content(
    archive: zipfile.ZipFile,
    builders: Mapping[str, Callable[[Any], T]],
    wanted: str,
    max_bytes: int,
) -> T:
    foreign = _Refusal(f"is not a linearseg {wanted} file")
    if MANIFEST not in archive.namelist():
        raise foreign
    unpacked = sum(member.file_size for member in archive.infolist())
    described = archive.getinfo(MANIFEST).file_size
    for size, most, what in (
        (unpacked, max_bytes, "unpacks"),
        (described, MAX_MANIFEST_BYTES, "has a manifest that unpacks"),
    ):
        if size > most:
            raise _Refusal(
                f"{what} to {size // 2**20} MiB, too much for a {wanted}: "
                f"the limit is {most // 2**20} MiB"
            )
    with archive.open(MANIFEST) as stream:
        text = stream.read(MAX_MANIFEST_BYTES)
    manifest = json.loads(text)
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise foreign
    if (version := _Header.model_validate(manifest).version) > VERSION:
        raise NewerFile(f"format version {version}")
    holds = manifest["holds"]
    if holds not in builders:
        raise _Refusal(f"holds a {holds}, not a {wanted}")
    arrays = {name: _array(archive, name) for name in archive.namelist() if name.endswith(".npy")}

    def with_arrays(record: dict[str, Any]) -> Any:
        return arrays[record["array"]] if record.keys() == {"array"} else record

    record = json.loads(text, object_hook=with_arrays)[holds]
    return builders[holds](upgraded(record, holds, version))


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as stream:
        array = np.lib.format.read_array(stream, allow_pickle=False)
        # Reaching the end is what checks the CRC.
        if stream.read(1) or array.dtype.kind not in "buif":
            raise ValueError(f"{name} is not an array of numbers")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _plain(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """Turn a value into JSON's types, and move its arrays to `arrays` under names from `name`."""
    if isinstance(value, np.ndarray):
        arrays[f"{name}.npy"] = value
        return {"array": f"{name}.npy"}
    if isinstance(value, tuple | list):
        return [_plain(item, f"{name}/{index}", arrays) for index, item in enumerate(value)]
    if dataclasses.is_dataclass(value):
        record = {"kind": value.kind} if hasattr(value, "kind") else {}
        for field in dataclasses.fields(value):
            if field.init:
                item = getattr(value, field.name)
                record[field.name] = _plain(item, f"{name}/{field.name}", arrays)
        return record
    return value.item() if isinstance(value, np.generic) else value


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    if isinstance(error, KeyError):
        return f"{error} is missing"
    if isinstance(error, zipfile.BadZipFile | EOFError):
        return "it is cut short or its bytes have changed"
    return str(error).rstrip(".")
