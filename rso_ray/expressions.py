"""Inequalities such as `t1 + t2 <= 12`, read from their syntax tree and never executed."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from rso_ray.errors import InputError

MAX_LENGTH = 10_000
MAX_DEPTH = 500

_ROUNDING = 1e-14  # relative; whole numbers up to MAX_INTEGER stay well apart


def _subtract(a: Any, b: Any) -> Any:
    """Numbers that differ only by rounding cancel, so that 0.1 + 0.2 is at most 0.3."""
    return np.where(np.abs(a - b) < _ROUNDING * np.abs(b), 0.0, a - b)[()]


_SIGNS = {"≤": "<=", "≥": ">=", "−": "-", "^": "**", "\n": " ", "\r": " "}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: lambda a, b: _subtract(a, -b),
    ast.Sub: _subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.float_power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {
    **{(name, 1): getattr(np, name) for name in ("abs", "sqrt", "exp", "log", "log10", "sin", "cos", "tan")},
    ("min", 2): np.minimum,
    ("max", 2): np.maximum,
}


@dataclass(frozen=True)
class Inequality:
    """`smaller <= larger`, where both sides are arithmetic on `names`."""

    text: str
    smaller: ast.expr
    larger: ast.expr
    strict: bool
    names: frozenset[str]

    def excess(self, values: Mapping[str, Any]) -> Any:
        """How far it is violated, for numbers or arrays: at most 0 where it holds, NaN where it is undefined."""
        with np.errstate(all="ignore"):
            excess = _subtract(_evaluate(self.smaller, values), _evaluate(self.larger, values))
        return np.nextafter(excess, np.inf) if self.strict else excess


def parse(text: str) -> list[Inequality]:
    """The inequalities in `text`: two for a chain such as `1 <= x <= 2`."""
    if not isinstance(text, str) or len(text) > MAX_LENGTH:
        raise InputError(f"a constraint is a text of at most {MAX_LENGTH:,} characters, such as 'stress <= 250'")
    try:
        tree = _tree(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        tree = None
    if not isinstance(tree, ast.Compare) or not all(type(op) in (ast.Lt, ast.LtE, ast.Gt, ast.GtE) for op in tree.ops):
        raise InputError(f"constraint {text!r}: write an inequality with <=, >=, < or >, such as 'stress <= 250'")
    inequalities = []
    for (left, right), op in zip(pairwise([tree.left, *tree.comparators]), tree.ops, strict=True):
        smaller, larger = (left, right) if isinstance(op, ast.Lt | ast.LtE) else (right, left)
        names = _names(left, text) | _names(right, text)
        if not names:
            raise InputError(f"constraint {text!r}: it names no variable or output")
        inequalities.append(Inequality(text, smaller, larger, isinstance(op, ast.Lt | ast.Gt), names))
    return inequalities


def _tree(text: str) -> ast.expr:
    source = re.sub(r"""'[^']*'|"[^"]*"|.""", lambda part: _SIGNS.get(part[0], part[0]), text.strip(), flags=re.S)
    tree, encoded = ast.parse(source, mode="eval").body, source.encode()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):  # as it was written: Python would turn the micro sign into a Greek mu
            node.id = encoded[node.col_offset : node.end_col_offset].decode()
    return tree


def _split(node: ast.expr) -> tuple[Callable[..., Any] | None, list[ast.expr]]:
    """The operation at `node` and its operands; no operation if it is not one that we allow."""
    match node:
        case ast.BinOp(left, op, right):
            return _OPERATORS.get(type(op)), [left, right]
        case ast.UnaryOp(op, operand):
            return _OPERATORS.get(type(op)), [operand]
        case ast.Call(ast.Name(name), arguments, []):
            return _FUNCTIONS.get((name, len(arguments))), arguments
    return None, []


def _name(node: ast.expr) -> str | None:
    match node:
        case ast.Name(name) | ast.Constant(str(name)):  # quotes admit names with spaces
            return name
        case ast.Subscript(ast.Name(name), ast.Constant(int(index))):
            return f"{name}[{index}]"
    return None


def _names(node: ast.expr, text: str, depth: int = 0) -> frozenset[str]:
    if depth > MAX_DEPTH:
        raise InputError(
            f"constraint {text[:60]!r}…: it nests more than {MAX_DEPTH} operations; group them in brackets"
        )
    if name := _name(node):
        return frozenset([name])
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float) and abs(node.value) < 1e308:
        return frozenset()
    operation, operands = _split(node)
    if operation is None:
        functions = ", ".join(name for name, _ in _FUNCTIONS)
        raise InputError(f"constraint {text!r}: use only names, numbers, + - * / ** and {functions}")
    names: frozenset[str] = frozenset()
    for operand in operands:
        names |= _names(operand, text, depth + 1)
    return names


def _evaluate(node: ast.expr, values: Mapping[str, Any]) -> Any:
    operation, operands = _split(node)
    if operation is not None:
        return operation(*map(_evaluate, operands, [values] * len(operands)))
    name = _name(node)
    return np.asarray(values[name] if name else ast.literal_eval(node), float)
