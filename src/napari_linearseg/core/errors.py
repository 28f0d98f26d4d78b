"""The exceptions that front ends show as a sentence instead of a traceback."""


class LinearsegError(ValueError):
    """The input cannot be used; the message says why, in the user's words."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise LinearsegError(message)
