"""Runs one job at a time off the GUI thread."""

import re
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from qtpy.QtCore import QCoreApplication, QObject, QTimer, Signal

from ...core.errors import Cancelled
from ...core.guesses import guesses_heard
from ...core.progress import OnProgress, Progress
from ...workflows.faults import explain

POLL_MILLISECONDS = 40
PROBLEMS_SHOWN = 3
IN_SEGMENT, UNDER_ADVANCED = "on the Images tab of Segment lines", "under Advanced"
_COMMAND_LINE_HINT = re.compile(r"with --([\w-]+) \(or `\w+`\)")
_FLAG = re.compile(r"--([\w-]+) \(or `\w+`\)")
_ELSEWHERE = {
    **dict.fromkeys(("spacing", "channel"), "at the top of Segment lines"),
    **dict.fromkeys(("polarity", "finest", "classes"), "on the Improve tab of Segment lines"),
}

T = TypeVar("T")


@dataclass(frozen=True)
class Job(Generic[T]):
    """`work` runs on a thread and touches no layer; `receive` gets what it yields, in the GUI.

    A `receive` that is a generator lets the window redraw at each `yield`.
    Removing one of `layers` from the viewer stops the job.
    """

    task: str
    work: Callable[[OnProgress], Iterator[T]]
    receive: Callable[[T], Iterator[None] | None]
    layers: Collection[Any] = ()


class Runner(QObject):
    """The GUI polls the thread, so it sees only the newest progress and never lags behind."""

    started = Signal()
    progressed = Signal(object)
    # The sentence that says why the job stopped early, or "" if it ran to its end.
    ended = Signal(str)

    def __init__(self, poll_milliseconds: int = POLL_MILLISECONDS) -> None:
        super().__init__()
        self.job: Job[Any] | None = None
        self.owner: object = None
        # Those of the last job.
        self.guesses: list[str] = []
        self._thread = threading.Thread()
        self._results: deque[Any] = deque()
        self._receiving: Iterator[None] | None = None
        self._progress: deque[Progress] = deque(maxlen=1)
        self._stop_reason = ""
        self._timer = QTimer(self)
        self._timer.setInterval(poll_milliseconds)
        self._timer.timeout.connect(self._poll)
        application: QCoreApplication | None = QCoreApplication.instance()
        if application is not None:
            application.aboutToQuit.connect(self.cancel)

    @property
    def busy(self) -> bool:
        """True until the thread has ended, even after `cancel`."""
        return self.job is not None

    def start(self, job: Job[Any], owner: object = None) -> None:
        if self.busy:
            raise RuntimeError(f"'{job.task}' was started while another job was running.")
        self.job, self.owner, self._stop_reason = job, owner, ""
        self._progress.clear()
        self.guesses.clear()
        self._thread = threading.Thread(
            target=self._work, args=(job,), name=f"linearseg: {job.task}"
        )
        self._thread.start()
        self._timer.start()
        self.started.emit()

    def cancel(self, reason: str = "Cancelled.") -> None:
        if self.busy and not self._stop_reason:
            self._stop_reason = reason

    def _work(self, job: Job[Any]) -> None:
        try:
            with guesses_heard(self.guesses.append):
                for result in job.work(self._report):
                    self._check()
                    self._results.append(result)
        except Cancelled:
            self.cancel()
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        # It replaces a reason to cancel, which would hide it.
        self._stop_reason = dock_sentence(error)

    def _check(self) -> None:
        if self._stop_reason:
            raise Cancelled

    def _report(self, progress: Progress) -> None:
        self._check()
        self._progress.append(progress)

    def _poll(self) -> None:
        if self.job is None:
            return
        is_over = not self._thread.is_alive()
        if self._progress and not self._stop_reason:
            self.progressed.emit(self._progress.pop())
        # One result a turn, so that the window is redrawn between them.
        try:
            if self._results and self._receiving is None:
                steps = self.job.receive(self._results.popleft())
                self._receiving = steps if isinstance(steps, Iterator) else None
            if self._receiving is not None and next(self._receiving, "over"):
                self._receiving = None
        except Exception as error:
            self._receiving = None
            self._fail(error)
        if is_over and not self._results and self._receiving is None:
            self._timer.stop()
            self.job = self.owner = None
            self.ended.emit(self._stop_reason)


def dock_sentence(error: Exception) -> str:
    return in_dock_words(explain(error), IN_SEGMENT)


def in_dock_words(problem: str, place: str) -> str:
    """Name the `place` of a setting where the sentence names an option of the command line."""
    problem = problem.replace("Give it as --scribbles, or", "Set its Kind to scribbles, or")
    places = _ELSEWHERE if place == IN_SEGMENT else {}
    problem = _COMMAND_LINE_HINT.sub(lambda flag: places.get(flag[1], place), problem)
    problem = problem.replace("use --recursive (or `recursive`)", "tick Subfolders")
    return _FLAG.sub(lambda flag: f"'{flag[1].capitalize()}'", problem).replace(" (--spacing)", "")


def list_problems(problems: list[str]) -> str:
    """The first few, a line each, so that the dock keeps its size."""
    rest = len(problems) - PROBLEMS_SHOWN
    return "\n".join(problems[:PROBLEMS_SHOWN] + [f"{rest} more failed too."] * (rest > 0))
