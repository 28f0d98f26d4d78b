"""The tools that correct centrelines: what a click does, and the gap that is under review."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.errors import LinearsegError
from ...core.measuring.edits import Edit, Gap, Kind
from ...core.progress import OnProgress, counted
from ..layers.view import look_at
from ..state.runner import Job, Runner
from ..state.session import Controller, Session
from ..state.status import dock_sentence
from .measuring import Measuring

if TYPE_CHECKING:
    from ...workflows.measuring.branch_map import BranchMap
    from ...workflows.measuring.click import Click

SELECT, JOIN, JOIN_FIBRES = "select", "join", "join_fibres"
FIBRE_TOOLS = "split_fibre", JOIN_FIBRES
# A press that moves farther, in the screen's pixels, pans the view.
_CLICK_PIXELS = 4
_JOINED, _PROPOSED, _ROOT = (1, 0, 1, 1), (1, 1, 1, 1), (0.2, 1, 0.2, 1)
_DONE = {
    "delete": "Deleted the branch.",
    "join": "Added the line.",
    "cut": "Cut the branch.",
    "uncross": "The lines now pass each other.",
    "root": "Set the root.",
    "accept": "Accepted.",
    "reject": "Rejected.",
    "class": "Changed its class.",
    "split_fibre": "Split the fibre.",
    JOIN_FIBRES: "Joined the fibres.",
}


class Proofreading(Controller):
    """Edits the centrelines. `tool` is `SELECT`, or the kind of edit that a click makes."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.measuring = Measuring.of(session)
        self.tool = SELECT
        self.gap: Gap | None = None
        self._start: np.ndarray | None = None
        self._preview: Edit | None = None
        # The paths to look for: two ends, and whether the user has clicked the second.
        self._wanted: list[tuple[Edit, bool]] = []
        self._is_final = False
        self._finder = Runner(poll_milliseconds=15)
        self._finder.ended.connect(self._found)
        self.measuring.replaced.connect(self._start_afresh)
        session.viewer.layers.selection.events.active.connect(self._mouse_changed_hands)
        session.viewer.layers.events.connect(self._mouse_changed_hands)

    @property
    def is_busy(self) -> bool:
        """Whether the path of a join is still being looked for."""
        return self._finder.busy or bool(self._wanted)

    @property
    def has_start(self) -> bool:
        """Whether the first end of a join has been clicked."""
        return self._start is not None

    @property
    def has_fibres(self) -> bool:
        """Whether fibres were measured, so that the `FIBRE_TOOLS` have something to change."""
        history = self.measuring.history
        return history is not None and "fibres" in history.found[0].analyses

    @property
    def has_mouse(self) -> bool:
        """Whether a click goes to `tool`, and not to a layer's brush or the like."""
        active = self.session.viewer.layers.selection.active
        return active is None or active.mode == "pan_zoom"

    def listen(self, is_on: bool) -> None:
        """Start or stop taking the mouse's clicks and moves on the canvas."""
        viewer = self.session.viewer
        for callbacks, callback in (
            (viewer.mouse_drag_callbacks, self._pressed),
            (viewer.mouse_move_callbacks, self._moved),
        ):
            if callback in callbacks:
                callbacks.remove(callback)
            if is_on:
                callbacks.append(callback)

    def take(self, tool: str) -> None:
        """Take up a `tool`, and give up any join that was begun."""
        self.tool = tool
        self._start = self._preview = None
        self.measuring.bring_lines_forward()
        self._mark()
        self.session.status.say("")

    def delete(self) -> None:
        """Delete the selected branch."""
        branches, row = self.measuring.branches, self.measuring.selected
        if branches is not None and row is not None:
            self._make(branches.edit_of("delete", row))

    def set_class(self, name: str) -> None:
        """Give the selected branch the class of that `name`."""
        branches, row = self.measuring.branches, self.measuring.selected
        if branches is not None and row is not None and name:
            self._make(replace(branches.edit_of("class", row), name=name))

    def undo(self) -> None:
        """Take the last edit back."""
        if (history := self.measuring.history) is not None and history.edits:
            history.undo()
            self._changed("Undid the last edit.")

    def redo(self) -> None:
        """Make the edit that was last taken back again."""
        if (history := self.measuring.history) is not None and history.can_redo:
            history.redo()
            self._changed("Made the edit again.")

    def next_gap(self) -> None:
        """Move the view to the next gap that has no decision, most doubtful first."""
        history, branches = self.measuring.history, self.measuring.branches
        lines = self.measuring.bring_lines_forward()
        if history is None or branches is None or lines is None:
            return
        gaps, every = history.open_gaps, [gap for one in history.found for gap in one.gaps]
        passed = every[: every.index(self.gap) + 1] if self.gap else []
        self.gap = gap = next((one for one in gaps if one not in passed), next(iter(gaps), None))
        self._mark()
        if gap is None:
            self.session.status.say("No gap is left to review.")
            return
        middle = branches.placed(gap.time, np.array(gap.path))[len(gap.path) // 2]
        look_at(self.session.viewer, lines, branches.axes, tuple(middle))
        state = "was joined" if gap.is_joined else "was left open"
        self.session.status.say(f"The white gap {state}. {counted(len(gaps), 'gap')} to go.")

    def settle(self, kind: Kind) -> None:
        """Join the gap under review ("accept") or leave it open ("reject"), and go to the next."""
        if self.gap is not None:
            self._make(Edit(kind, self.gap.path, self.gap.time))
            if not self.session.status.is_problem:
                self.next_gap()

    def _start_afresh(self) -> None:
        self.gap = self._start = self._preview = None
        self._wanted.clear()
        self._finder.cancel()
        if self.tool in FIBRE_TOOLS and not self.has_fibres:
            self.tool = SELECT
        self.measuring.bring_lines_forward()
        self._mark()

    def _mouse_changed_hands(self, event: Any) -> None:
        if event.type in ("active", "mode") and self.measuring.branches is not None:
            self.changed.emit()

    def _make(self, edit: Edit) -> None:
        history = self.measuring.history
        if history is not None and self.session.runner.attempt(partial(history.make, edit)):
            self._changed(_DONE[edit.kind])

    def _changed(self, done: str) -> None:
        self._preview = None
        try:
            self.measuring.follow_edits()
        except LinearsegError as error:
            problem = f"{done} It is not saved. {dock_sentence(error)}"
            self.session.status.warn(problem)
        else:
            self.session.status.say(done)
        self._mark()

    def _mark(self) -> None:
        self.changed.emit()
        history, branches = self.measuring.history, self.measuring.branches
        if history is None or branches is None or self.measuring.overlay is None:
            return
        proposed = [one for one in (self.gap, self._preview) if one is not None]
        groups: Any = (history.joins, _JOINED), (branches.roots, _ROOT), (proposed, _PROPOSED)
        self.measuring.overlay.mark([(branches.segments_of(one), colour) for one, colour in groups])

    def _click_of(self, event: Any) -> Click | None:
        """Where `event` points, or None while the mouse belongs to a brush or the like."""
        overlay = self.measuring.overlay
        if overlay is None or not self.has_mouse or self.session.runner.busy:
            return None
        return overlay.click(event)

    def _pressed(self, _viewer: Any, event: Any) -> Iterator[None]:
        click, at, moved = self._click_of(event), np.array(event.pos), 0.0
        is_left = event.button == 1
        yield
        while event.type == "mouse_move":
            moved = max(moved, float(np.linalg.norm(event.pos - at)))
            yield
        if click is None or self.measuring.branches is None or moved > _CLICK_PIXELS:
            return
        if is_left:
            self._clicked(self.measuring.branches, click)
        elif self.has_start:
            self.take(self.tool)

    def _moved(self, _viewer: Any, event: Any) -> None:
        branches = self.measuring.branches
        is_tracing = self.has_start and self.tool == JOIN
        if is_tracing and branches is not None and (click := self._click_of(event)) is not None:
            self._look_for(branches, click, is_final=False)

    def _clicked(self, branches: BranchMap, click: Click) -> None:
        point, lines = branches.point_in(click), branches.lines
        if self.tool == SELECT:
            self.measuring.select(None if point is None else int(lines.owners[point]))
        elif self.has_start and self.tool == JOIN:
            self._look_for(branches, click, is_final=True)
        elif self.tool == "uncross":
            if (junction := click.nearest(branches.junctions, 2)) is None:
                self.session.status.say("There is no junction there.")
            else:
                self._make(branches.edit("uncross", branches.junctions[[junction]]))
        elif self.tool == JOIN and (point is not None or click.direction is None):
            self._start = click.origin if point is None else lines.points[point]
            self.session.status.say("")
        elif point is None:
            self.session.status.say("There is no centreline there.")
        elif self.tool == JOIN_FIBRES and self._start is None:
            self._start = lines.points[point]
            self.session.status.say("Now click the fibre that continues it.")
        elif self._start is not None:
            places, self._start = np.stack([self._start, lines.points[point]]), None
            self._make(branches.edit("join_fibres", places))
        else:
            self._make(branches.edit(self.tool, lines.points[[point]]))  # type: ignore[arg-type]

    def _look_for(self, branches: BranchMap, click: Click, *, is_final: bool) -> None:
        start, subject = self._start, self.measuring.subject
        assert start is not None and subject is not None
        point = branches.point_in(click)
        if point is None:
            end = click.free_place(subject.probability, start)
        else:
            end = branches.lines.points[point]
        self._wanted = [wish for wish in self._wanted if wish[1]]
        self._wanted.append((branches.edit("join", np.stack([start, end])), is_final))
        if is_final:
            self._start = None
        self._find_next()

    def _find_next(self) -> None:
        subject, branches = self.measuring.subject, self.measuring.branches
        if self._finder.busy or not self._wanted or subject is None or branches is None:
            return
        ends, self._is_final = self._wanted.pop(0)

        def work(_: OnProgress) -> Iterator[Edit]:
            from ...core.measuring.editing.tracing import best_path

            steps = branches.found[0].steps
            yield replace(ends, path=best_path(ends, subject.probability, subject.image, steps))

        def receive(edit: Edit) -> None:
            if self.measuring.subject is not subject:
                return
            if self._is_final:
                self._make(edit)
            elif self.has_start:
                self._preview = edit
                self._mark()

        self._finder.start(Job("Finding the path", work, receive))

    def _found(self, problem: str) -> None:
        if problem and self._is_final:
            self._preview = None
            self._mark()
            self.session.status.warn(problem)
        self._find_next()
