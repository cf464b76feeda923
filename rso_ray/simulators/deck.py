"""What Abaqus and CalculiX have in common: a job named after its input deck, with results in a `.dat` file."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rso_ray.errors import InputError
from rso_ray.evaluator import Failure
from rso_ray.simulators.case import SUFFIX, Case
from rso_ray.simulators.command import Solver
from rso_ray.simulators.node_tables import NodeTable, last_values
from rso_ray.simulators.outputs import Output
from rso_ray.simulators.text import open_text

_RESULTS = (".dat", ".sta", ".msg", ".log", ".odb", ".frd", ".cvg", ".cid", ".com", ".prt", ".sim", ".023")
_LONG_NUMBER = re.compile(r"^(?!\*).*?(?:^|,) *(?=[-+]?\d*\.\d)([-+.\deEdD]{21,}) *(?:,|\r?$)", re.MULTILINE)


class DeckSolver(Solver):
    job: str = ""
    program: str = ""

    max_width = 20  # CalculiX silently cuts a longer number, so that 6.123233995736766e-17 becomes 0.61

    def leftovers(self, root: Path) -> list[str]:
        return [*super().leftovers(root), *(self._job(root) + suffix for suffix in _RESULTS)]

    def completed(self, case: Case) -> "DeckSolver":
        job = self._job(case.root)
        if f"{job}.inp" not in case:
            raise InputError(f"simulator.job: {case.root} holds no {job}.inp{SUFFIX} or {job}.inp")
        if not re.fullmatch(r"\w[\w.-]*", job):
            raise InputError(f"simulator.job: the solver cannot take the name {job!r}; use letters, digits, _ and -")
        return self.model_copy(update={"job": job})

    def output_command(self, name: str, output: Output) -> str | None:
        return None if output.set and not output.odb else super().output_command(name, output)

    @contextmanager
    def prepared(self, folder: Path, case: Case) -> Iterator[dict[str, str]]:
        for name in case.templates:
            if name.endswith(".inp") and (number := _too_long((folder / name).read_text(errors="replace"))):
                raise Failure("error", f"{name}: the solver would cut {number} at 20 characters; print fewer digits")
        with super().prepared(folder, case) as environment:
            yield environment

    def result_files(self) -> list[str]:
        return [f"{self.job}.dat", f"{self.job}.sta"]

    def tables(self, lines: Iterable[str]) -> Iterator[NodeTable]:
        raise NotImplementedError

    def read_set(self, output: Output, folder: Path, printed: Path) -> list[float]:
        if not (path := folder / f"{self.job}.dat").is_file():
            raise Failure("no_output", f"the solver did not write {path.name}")
        with open_text(path) as lines:
            return last_values(self.tables(lines), str(output.set), str(output.column).upper(), output.node)

    def _job(self, root: Path) -> str:
        """As given, or else the name of the only deck."""
        names = {path.name.removesuffix(SUFFIX) for path in root.iterdir()}
        decks = sorted(name for name in names if name.endswith(".inp"))
        if not self.job and len(decks) != 1:
            held = ", ".join(decks) or f"no NAME.inp{SUFFIX}"
            raise InputError(f'simulator.job: {root} holds {held}; name the main deck, as in job = "NAME"')
        return (self.job or decks[0]).removesuffix(SUFFIX).removesuffix(".inp")


def _too_long(deck: str) -> str | None:
    match = _LONG_NUMBER.search(deck) if re.search(r"[-+.\deEdD]{21}", deck) else None
    return match[1] if match else None
