import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/chaos.py"


@pytest.mark.ray
@pytest.mark.slow
def test_twelve_kills_lose_and_repeat_nothing(tmp_path):
    options = ["--kills", "12", "--lanes", "1", "--budget", "20", "--out", tmp_path]
    ran = subprocess.run([sys.executable, SCRIPT, *options], capture_output=True, text=True)
    assert ran.returncode == 0 and "   12  kills\n" in ran.stdout, ran.stdout + ran.stderr


@pytest.mark.parametrize(
    ("finished", "recorded", "faults"),
    [
        ([2], [2], set()),
        ([2], [], {"finished runs lost"}),
        ([1, 2], [2], {"finished runs lost", "finished runs run again"}),
        ([1], [1], {"finished runs run again"}),
        ([], [7], {"wrong results"}),
        ([2], [2, 2], {"wrong results"}),
    ],
)
def test_the_audit_sees_each_fault(tmp_path, finished, recorded, faults):
    """One design was started twice."""
    chaos = SimpleNamespace(**runpy.run_path(str(SCRIPT)))
    (tmp_path / chaos.MARKER).write_text('{"codes": [0]}')
    started, ended = ([(0.5, serial, tmp_path) for serial in serials] for serials in ([1, 2], finished))
    runs = [SimpleNamespace(x={"a": 0.5}, y=float(serial), ok=True) for serial in recorded]
    counts = chaos.compare(started, ended, runs)
    assert {fault for fault in chaos.FAULTS if counts[fault]} == faults
