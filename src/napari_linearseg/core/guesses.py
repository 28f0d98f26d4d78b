"""Saying aloud how an input that could be read in two ways was read."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log_guess = logging.getLogger("napari_linearseg.guesses").warning
_listener: ContextVar[Callable[[str], None]] = ContextVar("listener")


def say_guess(sentence: str) -> None:
    """It names the file, the guess, and the option that would settle it.

    With no listener on this thread, as in a script, it is logged as a warning.
    """
    _listener.get(log_guess)(sentence)


@contextmanager
def guesses_heard(on_guess: Callable[[str], None] | None = None) -> Iterator[list[str]]:
    """Collects this thread's guesses, each once, and hands each new one to `on_guess`."""
    heard: list[str] = []

    def hear(sentence: str) -> None:
        if sentence not in heard:
            heard.append(sentence)
            if on_guess:
                on_guess(sentence)

    token = _listener.set(hear)
    try:
        yield heard
    finally:
        _listener.reset(token)
