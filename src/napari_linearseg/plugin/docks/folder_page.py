"""The Batch dock's page for running the model on a folder."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QCheckBox, QSizePolicy, QSpinBox, QVBoxLayout, QWidget

from ...core.data.units import PixelSize
from ...core.errors import LinearsegError, require
from ...io.finding import AUTO, NONE
from ...options import MEASURING
from ..batch.carrying import folder_of_images, settings_in_viewer
from ..batch.running import Row, segment_folder
from ..jobs import files
from ..measuring.choices import Chosen
from ..measuring.fields import MeasureFields
from ..measuring.measuring import Measuring
from ..state.runner import Job
from ..state.session import Session
from ..widgets.controls import advanced, fold, row, text_label
from ..widgets.file_dialogs import MODEL, PathField, file_button
from ..widgets.table import Table
from .steps.model import describe_model
from .steps.step import Step

_BOXES = {
    "recursive": ("Subfolders", MEASURING["recursive"]),
    "surround": ("Dark surround", "Leave out each image's dark surround, even if it is not round."),
    "measure": ("Measure the masks", "Write lengths and widths to summary.csv and branches.csv."),
    "centrelines": ("Save centrelines", "When measuring, write them as SWC, GeoJSON and ROIs."),
    "probability": ("save them", "Write a probability map beside each mask."),
    "overwrite": ("replace them", "Otherwise a mask that someone has edited is kept as it is."),
}
_AS_TRAINED = -1


class FolderStep(Step):
    """The page that segments a folder. `finished` holds the results of the last run that ended.

    Its fields follow what is chosen for the open images, and the later choice wins.
    """

    title = "Run"

    def build(self) -> None:
        self.finished: Path | None = None
        self.model, self.recap = text_label(), text_label()
        self.open_model = file_button("Open", MODEL, self.run, files.open_model)
        self.images = PathField("Folder of images", "Images…", "folder of images")
        self.results = PathField("Folder for the results", "Results…", "folder for the results")
        self.images.text.textChanged.connect(self._propose_results)
        self.boxes = {name: QCheckBox(text) for name, (text, _) in _BOXES.items()}
        for name, box in self.boxes.items():
            box.setToolTip(_BOXES[name][1])
        self.boxes["measure"].setChecked(True)
        self.measuring = MeasureFields(self, self.session, "as each file says")
        self.channel = QSpinBox()
        self.channel.setRange(_AS_TRAINED, 99)
        self.channel.setValue(_AS_TRAINED)
        self.channel.setSpecialValueText("as trained")
        self.channel.setToolTip("The channel to read in each file, counted from 0.")
        self.groups = PathField("Table of groups", "", "CSV or Excel")
        self.groups.setToolTip(f"<qt>{MEASURING['groups']}</qt>")
        self.fields_of_view = PathField("Fields of view", "", "file, or folder")
        self.fields_of_view.setToolTip(
            "One picture for all images, a folder that pairs by name, or none to use every pixel."
        )
        self.table = Table(["File", "Status", "Unlike images"])
        self.table.setSelectionMode(Table.SelectionMode.NoSelection)
        self._carried: dict[str, Any] = {}
        self._lay_out()
        session, measuring = self.session, self.measuring
        self.listen(session.models.replaced, session.models.mask_settings_changed)
        self.listen(session.settings.channel_changed, Measuring.of(session).replaced)
        self.listen(measuring.choices.changed, self.boxes["measure"].toggled)
        self.listen(measuring.axes.textChanged, measuring.pixel_size.textChanged)
        self.listen(self.channel.valueChanged, self.fields_of_view.text.textChanged)
        self.propose_folder()

    def _lay_out(self) -> None:
        boxes = self.boxes
        cells = {"Table of groups": self.groups, **self.measuring.cell_rows}
        rare = {"Channel": self.channel, "Field of view": self.fields_of_view}
        rare |= self.measuring.advanced_rows
        rare |= {"Probabilities": boxes["probability"], "Edited masks": boxes["overwrite"]}
        self._folds = [
            fold("Groups, cells and regions", cells, "What else to measure."),
            advanced("files and clean-up", rare),
        ]
        self.settings = QWidget()
        column = QVBoxLayout(self.settings)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        # The page scrolls, and would otherwise squeeze an open fold.
        self.settings.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        column.addWidget(self.images)
        column.addWidget(self.results)
        column.addLayout(row(boxes["recursive"], boxes["surround"]))
        column.addLayout(row(boxes["measure"], boxes["centrelines"]))
        column.addLayout(row(*self.measuring.boxes.values()))
        for one in self._folds:
            column.addWidget(one)
        # Text that wraps needs a height that is not fixed.
        self.column.addLayout(row(self.model, self.open_model, stretch=0))
        self.column.addWidget(self.settings)
        self.column.addWidget(self.recap)
        self.column.addWidget(self.table, 1)

    def refresh(self) -> None:
        self._follow_viewer()
        self.model.setText(describe_model(self.session.models.current))
        for widget in (self.settings, self.open_model):
            widget.setEnabled(self.is_idle)
        for field in (self.boxes["centrelines"], *self.measuring.numbers.values()):
            field.setEnabled(self.boxes["measure"].isChecked())
        image = self.image
        unit = image.unit if image else "file units"
        with suppress(LinearsegError):  # Segment folder says why.
            size = PixelSize.parse(self.measuring.pixel_size.text())
            unit = size.unit if size else unit
        # A plate has a file for each channel.
        channels = image.channel_count if image and image.channel_count > 1 else None
        self.measuring.refresh(unit, "² or ³", channels)
        self._show_recap()

    def propose_folder(self) -> None:
        """Fill in the folder of the open images, unless one is chosen."""
        if self.images.path is None and (found := folder_of_images(self.session)):
            self.images.text.setText(str(found[0]))
            self.boxes["recursive"].setChecked(found[1])

    def segment(self, session: Session) -> Job[Any]:
        """The job that segments, and perhaps measures, the folder with this page's settings."""
        images, results = self.images.path, self.results.path or self._proposal()
        require(images and results, "Choose the folder of images and the folder for the results.")
        is_on = {name: box.isChecked() for name, box in self.boxes.items()}
        chosen, channel = self.measuring.choices.chosen, self.channel.value()
        is_asked = chosen != Chosen(chosen.clean_up) or self.groups.path is not None
        is_measured = is_on["measure"] or is_asked
        settings = {
            "images": images,
            "output": results,
            "groups": self.groups.path,
            "measure": is_measured,
            "mask": Path(AUTO) if is_on["surround"] else self.fields_of_view.path,
            "axes": self.measuring.axes.text().strip().upper() or None,
            "spacing": self.measuring.pixel_size.text().strip() or None,
            "channel": None if channel == _AS_TRAINED else channel,
            **{name: is_on[name] for name in ("recursive", "probability", "overwrite")},
            **dict.fromkeys(("swc", "geojson", "rois"), is_measured and is_on["centrelines"]),
        }
        chosen = chosen if is_measured else Chosen()
        job = segment_folder(session, settings, chosen, self._show_rows, self._finish)
        self.finished = None
        self.table.show_rows([])
        for one in self._folds:
            one.collapse(animate=False)  # They would hide the table.
        return job

    def _follow_viewer(self) -> None:
        """Fill in each setting that has changed in the viewer since it was last filled in."""
        now = settings_in_viewer(self.session)
        news = {name: value for name, value in now.items() if value != self._carried.get(name)}
        self._carried |= now
        texts = {"axes": self.measuring.axes, "spacing": self.measuring.pixel_size}
        for name, value in news.items():
            if name == "channel":
                self.channel.setValue(_AS_TRAINED if value is None else value)
            elif name == "mask":
                self.boxes["surround"].setChecked(value == AUTO)
                self.fields_of_view.text.setText("" if value in (AUTO, None) else value)
            else:
                texts[name].setText(value or "")

    def _show_recap(self) -> None:
        """Say what the folds hide, since some of it was chosen in another dock."""
        field, channel = self.fields_of_view.path, self.channel.value()
        facts = {
            "pixel size": self.measuring.pixel_size.text().strip(),
            "channel": "" if channel == _AS_TRAINED else str(channel),
            "axes": self.measuring.axes.text().strip(),
            "field of view": field and ("whole" if str(field) == NONE else f"from {field.name}"),
        }
        words = [f"{name} {value}" for name, value in facts.items() if value]
        words += self.measuring.in_words
        self.recap.setText(f"For every image: {'; '.join(words)}.")
        self.recap.setVisible(bool(words))

    def _propose_results(self) -> None:
        self.finished = None
        self.results.text.setPlaceholderText(str(self._proposal() or "folder for the results"))

    def _proposal(self) -> Path | None:
        images = self.images.path and self.images.path.absolute()
        return images.with_name(f"{images.name}_results") if images and images.name else None

    def _finish(self, folder: Path) -> None:
        self.finished = folder

    def _show_rows(self, rows: list[Row]) -> None:
        # A file may end after the dock has been closed and deleted.
        with suppress(RuntimeError):
            self.table.show_rows(rows)
