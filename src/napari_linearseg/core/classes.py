"""Named classes of structure, and how drawings mark them. This module imports nothing heavy."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from .errors import LinearsegError, require, with_option

# Colour-blind people can tell these apart (Okabe and Ito), and none is a stroke's colour.
PALETTE = ("#d55e00", "#56b4e9", "#009e73", "#cc79a7", "#e69f00", "#ffffff", "#9467ff", "#999999")
MOST_CLASSES = len(PALETTE)
UNKNOWN_CLASS, NO_CLASS = "unknown", "background"
# In scribbles, 1 and 2 are taken.
FIRST_STROKE_VALUE = 3
_EXAMPLE = "such as artery=#ff0000,vein=#0000ff or soma=1,neurite=2"


@dataclass(frozen=True)
class StructureClass:
    """A named class of structure, which is shown in `colour`.

    Truth marks it with the `key`: a value, or a colour as #rrggbb. A body, such as a soma, is no
    line.
    """

    name: str
    key: int | str
    colour: str
    is_body: bool = False

    def __post_init__(self) -> None:
        require(
            re.fullmatch("[^,;]{1,60}", self.name.strip())
            and self.name.casefold() not in (UNKNOWN_CLASS, NO_CLASS),
            f"A class needs a name of up to 60 letters with no comma, other than {UNKNOWN_CLASS} "
            f"or {NO_CLASS}.",
        )
        colours = [self.colour, self.key] if isinstance(self.key, str) else [self.colour]
        require(
            self.key != 0 and all(re.fullmatch("#[0-9a-f]{6}", str(one)) for one in colours),
            f"The class {self.name} needs a colour, or a value other than 0, which is background.",
        )

    def __str__(self) -> str:
        return f"{self.name}={self.key} (a body)" if self.is_body else f"{self.name}={self.key}"


Classes = tuple[StructureClass, ...]
# As typed for --classes, or each name with its value or colour.
TypedClasses = str | Mapping[str, int | str | Sequence[int]] | None


def parse_classes(typed: TypedClasses, bodies: str | Sequence[str] | None = None) -> Classes:
    """Read classes from text such as "soma=1,neurite=2", or from a mapping. None gives ().

    `bodies` names those of them that are not lines.
    """
    if isinstance(typed, str):
        parts = [part.rpartition("=") for part in _listed(typed)]
        problem = f"The list of classes takes names with their colours or values, {_EXAMPLE}."
        require(parts and all(sign for _, sign, _ in parts), with_option(problem, "classes"))
        pairs: list = [(name.strip(), key) for name, _, key in parts]
    else:
        pairs = list((typed or {}).items())
    named = _listed(bodies) if isinstance(bodies, str) else bodies or ()
    wanted = {name.strip() for name in named}
    for name in wanted - {name for name, _ in pairs}:
        raise LinearsegError(with_option(f"The body '{name}' is not one of the classes.", "bodies"))
    require(len(pairs) <= MOST_CLASSES, f"There can be {MOST_CLASSES} classes, not {len(pairs)}.")
    keys = [parse_key(key) for _, key in pairs]
    return checked(
        StructureClass(name, key, key if isinstance(key, str) else colour, name in wanted)
        for (name, _), key, colour in zip(pairs, keys, PALETTE, strict=False)
    )


def parse_key(typed: int | str | Sequence[int]) -> int | str:
    """Read what marks a class in a drawing: a whole number, or a colour, returned as #rrggbb."""
    from PIL import ImageColor

    text = f"rgb{tuple(typed)}" if isinstance(typed, tuple | list) else str(typed).strip()
    if text.isdecimal():
        return int(text)
    try:
        return "#{:02x}{:02x}{:02x}".format(*ImageColor.getrgb(text))
    except ValueError:
        raise LinearsegError(f"'{text}' is neither a value nor a colour, {_EXAMPLE}.") from None


def checked(classes: Iterable[StructureClass]) -> Classes:
    """Return the classes as a tuple, or raise a `LinearsegError` if they cannot be told apart."""
    classes = tuple(classes)
    for what, values in (
        ("name", [one.name.casefold() for one in classes]),
        ("value or colour", [one.key for one in classes]),
    ):
        require(len(set(values)) == len(values), f"Two classes have the same {what}.")
    require(
        len({type(one.key) for one in classes}) < 2,
        "Mark all classes by values, or all by colours.",
    )
    return classes


def stroke_values(classes: Classes) -> list[int]:
    """Return the value that marks each class in scribbles.

    It is the class's own value if all can have theirs, and otherwise 3, 4 and so on.
    """
    own = [one.key for one in classes if isinstance(one.key, int) and one.key not in (0, 2)]
    in_order = range(FIRST_STROKE_VALUE, FIRST_STROKE_VALUE + len(classes))
    return own if len(own) == len(classes) and max(own, default=0) < 256 else list(in_order)


def as_marked(own: Classes, typed: TypedClasses) -> Classes:
    """Return a model's `own` classes with the `typed` values or colours that other truth uses."""
    keys = {one.name: one.key for one in parse_classes(typed)}
    known = ", ".join(map(str, own)) or "it has none"
    require(
        not keys or keys.keys() == {one.name for one in own},
        with_option(f"The classes must be the model's: {known}.", "classes"),
    )
    return tuple(replace(one, key=keys.get(one.name, one.key)) for one in own)


def as_typed(classes: Classes) -> str:
    """Write classes as text to edit, without the values that `retyped` would give anyway."""
    is_plain = [one.key for one in classes] == [FIRST_STROKE_VALUE + n for n in range(len(classes))]
    return ", ".join(one.name if is_plain else f"{one.name}={one.key}" for one in classes)


def retyped(before: Classes, typed: str, bodies: str) -> Classes:
    """Read classes from text that someone edited, where a name needs no value.

    Strokes hold values, so a bare name keeps the value that it had `before`, or that of the class
    it renames. A new one gets the next free value. `bodies` names those that are not lines.
    """
    parts = _listed(typed)
    names = [part.rpartition("=")[0].strip() or part for part in parts]
    keys = {one.name: one.key for one in before}
    if len(names) == len(before):
        pairs = zip(names, before, strict=True)
        keys = {name: old.key for name, old in pairs if old.name not in names} | keys
    taken = {*keys.values(), *(parse_key(part.rpartition("=")[2]) for part in parts if "=" in part)}
    free = (value for value in range(FIRST_STROKE_VALUE, 256) if value not in taken)
    full = [part if "=" in part else f"{part}={keys.get(part) or next(free)}" for part in parts]
    gone = {one.name for one in before} - set(names)
    kept = [name for name in _listed(bodies) if name not in gone]
    return parse_classes(",".join(full) or None, kept)


def _listed(text: str) -> list[str]:
    """Split a typed list at its commas and semicolons, and leave out what is blank."""
    return [part.strip() for part in re.split("[,;]", text) if part.strip()]
