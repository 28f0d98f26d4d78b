"""Model and bank files. Their records mirror the dataclasses, so new kinds need no code here."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from pydantic import ConfigDict, create_model

from ..core.classifiers import CLASSIFIERS
from ..core.features import EXTRACTORS
from ..core.filters.bank import Bank
from ..core.likeness import Likeness
from ..core.model import Model
from ..core.stage import Stage
from ..core.volume import Layout
from .archive import NewerFile, read_archive, write_archive

MODEL_SUFFIX = ".linearseg"
BANK_SUFFIX = ".linearbank"

T = TypeVar("T")


def save_model(model: Model, path: str | Path) -> None:
    write_archive(Path(path), "model", model)


def load_model(path: str | Path) -> Model:
    return read_archive(Path(path), {"model": model_from})


def save_bank(bank: Bank, path: str | Path) -> None:
    write_archive(Path(path), "bank", bank)


def load_bank(path: str | Path) -> Bank:
    return read_archive(Path(path), {"bank": bank_from})


def load_model_or_bank(path: str | Path) -> Model | Bank:
    builders: dict[str, Callable[[Any], Model | Bank]] = {"model": model_from, "bank": bank_from}
    return read_archive(Path(path), builders)


def bank_from(record: dict[str, Any]) -> Bank:
    return build(Bank, record)


def model_from(record: dict[str, Any]) -> Model:
    return build(
        Model,
        record,
        stages=tuple(_stage(stage) for stage in record["stages"]),
        layout=build(Layout, record["layout"]),
        bank=None if record["bank"] is None else bank_from(record["bank"]),
        likeness=build(Likeness, record["likeness"]) if record.get("likeness") else None,
    )


def _stage(record: dict[str, Any]) -> Stage:
    return build(
        Stage,
        record,
        extractor=_of_kind(EXTRACTORS, record["extractor"]),
        classifier=_of_kind(CLASSIFIERS, record["classifier"]),
    )


def _of_kind(kinds: Mapping[str, type[Any]], record: dict[str, Any]) -> Any:
    kind = record.pop("kind")
    if kind not in kinds:
        raise NewerFile(f"'{kind}'")
    return build(kinds[kind], record)


def build(cls: type[T], record: dict[str, Any], **parts: Any) -> T:
    """A dataclass from `parts` that are built already and a record checked against its hints.

    A field with a default may be absent, so adding one keeps older files readable.
    """
    fields = {field.name: field for field in dataclasses.fields(cls) if field.init}  # type: ignore[arg-type]
    if unknown := record.keys() - fields.keys():
        raise NewerFile(f"the setting '{min(unknown)}'")
    hints = get_type_hints(cls)
    definitions: dict[str, Any] = {
        name: (hints[name], ... if field.default is dataclasses.MISSING else field.default)
        for name, field in fields.items()
        if name not in parts
    }
    config = ConfigDict(arbitrary_types_allowed=True)
    schema = create_model(cls.__name__, __config__=config, **definitions)
    return cls(**dict(schema.model_validate(record)), **parts)
