import os
from pathlib import Path

import pytest


@pytest.fixture(scope="module", autouse=True)
def loopback_notes(tmp_path_factory):
    """Every process that a test starts is guarded, and none may try to leave the machine."""
    notes = tmp_path_factory.mktemp("loopback")
    (notes / "refused").touch()
    paths = [str(Path(__file__).parent / "guard"), os.environ.get("PYTHONPATH")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOOPBACK_NOTES", str(notes))
        patch.setenv("PYTHONPATH", os.pathsep.join(filter(None, paths)))
        yield notes
    assert (notes / "refused").read_text() == ""
