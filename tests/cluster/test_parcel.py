import os
import shutil
import threading

import pytest

import rso_ray as rso

SCRIPT = """
import importlib.util, pickle, sys
import beside
from package import inner
from rso_ray.cluster.parcel import Parcel

spec = importlib.util.spec_from_file_location("by_path", sys.path[0] + "/elsewhere/by_path.py")
by_path = sys.modules["by_path"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(by_path)

def make(closed_over):
    def function():
        import later
        return [closed_over, beside.value(), inner.value(), by_path.value(), later.value()]
    return function

with open("parcel", "wb") as file:
    pickle.dump(Parcel(make("closure")), file)
"""


def test_a_function_travels_with_the_modules_beside_its_script(tmp_path, spawn):
    project = tmp_path / "project"
    for name in ("beside", "later", "package/__init__", "package/inner", "elsewhere/by_path"):
        (project / name).parent.mkdir(exist_ok=True, parents=True)
        (project / f"{name}.py").write_text(f"def value(): return {name.rpartition('/')[2]!r}")
    (project / "script.py").write_text(SCRIPT)
    assert spawn(project / "script.py").communicate() == ("", "")
    shutil.rmtree(project)

    opening = "import pickle; print(*pickle.load(open('parcel', 'rb')).open()())"
    opened = spawn("-c", opening, env=os.environ | {"RSO_SCRATCH": str(tmp_path / "scratch")})
    assert opened.communicate() == ("closure beside inner by_path later\n", "")


def test_a_function_that_cannot_travel_is_refused_before_anything_starts(tmp_path):
    lock = threading.Lock()
    with pytest.raises(rso.InputError, match="cannot be sent to the workers"):
        rso.minimize(lambda x: lock.locked(), [rso.Real("a", 0, 1)], 2, workers=2, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
