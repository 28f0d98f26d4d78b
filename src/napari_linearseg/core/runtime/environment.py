"""The settings that environment variables give. They are read once, at import."""

import os

from ..errors import require


def _number(name: str, default: int, allowed: range) -> int:
    if not (text := os.environ.get(name, "").strip()):
        return default
    require(
        text.isdecimal() and int(text) in allowed,
        f"The variable {name} must be a whole number from {allowed[0]} to {allowed[-1]}, "
        f"not '{text}'.",
    )
    return int(text)


# 0 stands for as many as there are cores.
THREADS = _number("LINEARSEG_THREADS", 0, range(1025))
LIMITS_BLAS = bool(_number("LINEARSEG_LIMIT_BLAS", 1, range(2)))
PLAIN_LOOPS = bool(_number("LINEARSEG_PLAIN_LOOPS", 0, range(2)))
