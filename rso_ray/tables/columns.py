"""The names of a history's columns, which writing and reading must agree on."""

from collections.abc import Iterable, Sequence

BOOKKEEPING = frozenset(
    {"id", "status", "feasible", "source", "selected", "fallback", "message"}
    | {"selection_s", "fit_s", "infill_s", "evaluation_s"}
)


def column_names(variables: Sequence[str], outputs: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The column of each variable and of each output: its own name, or `variable.NAME` or `output.NAME` if taken."""
    taken = set(BOOKKEEPING)

    def claim(name: str, kind: str) -> str:
        while name in taken:
            name = f"{kind}.{name}"
        taken.add(name)
        return name

    return {name: claim(name, "variable") for name in variables}, {name: claim(name, "output") for name in outputs}
