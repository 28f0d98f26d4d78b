"""`python -m napari_linearseg.cli` is `linearseg`."""

from . import main

raise SystemExit(main())
