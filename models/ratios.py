"""Band ratios, such as `(b8/b7)/((b2+b4)/b8)`. They are parsed into a tree, and never run as code."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from ..core import SlickwatchError

MAX_LENGTH = 200
MAX_RATIOS = 64

SKARN_RATIOS = (
    "b5/b3+b1/b2", "b5/b6", "b4/b8", "(b7+b9)/b8", "(b2+b4)/b8", "(b6+b9)/(b7+b8)", "(b2+b4)/b3",
    "((b5+b9)/b7)/((b6+b9)/b8)", "b2/b3", "(b8/b7)/((b2+b4)/b8)", "b4/b7", "((b6+b8)/b7)/((b7+b9)/b8)", "b2/b1",
    "b4/b2", "(b2/b3)/((b2+b4)/b8)",
)  # fmt: skip
"""Table 1 of the skarn paper, in ASTER's bands."""
CHOSEN_RATIOS = tuple(SKARN_RATIOS[number - 1] for number in (2, 3, 9, 10, 11, 5))


def _divided(top: Any, bottom: Any) -> Any:
    """Zero where the divisor is, and else as good as exact."""
    return top * bottom / (bottom * bottom + 1e-12)


_OPERATIONS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: _divided}
_TYPED = str.maketrans("\N{MINUS SIGN}\N{MULTIPLICATION SIGN}\N{DIVISION SIGN}", "-*/")


class Ratio:
    def __init__(self, text: str) -> None:
        self.bands: set[int] = set()
        """Counted from 1."""
        try:
            if len(text) > MAX_LENGTH:
                raise ValueError(f"it is over {MAX_LENGTH} characters long")
            self._tree = ast.parse(" ".join(text.lower().translate(_TYPED).split()), mode="eval").body
            self(lambda number: self.bands.add(number) or 1.0)
            if not self.bands:
                raise ValueError("it names no band; write band 5 as b5")
        except (SyntaxError, ValueError, OverflowError) as error:
            raise SlickwatchError(f"the ratio {text[:60]!r} cannot be used: {getattr(error, 'msg', error)}") from None

    def __call__(self, band: Callable[[int], Any], node: ast.expr | None = None) -> Any:
        """`band` gives a band's values by its number, as numbers, arrays or tensors."""
        match node or self._tree:
            case ast.BinOp(left, operation, right) if type(operation) in _OPERATIONS:
                return _OPERATIONS[type(operation)](self(band, left), self(band, right))
            case ast.UnaryOp(ast.USub(), operand):
                return -1.0 * self(band, operand)
            case ast.Constant(int() | float() as value) if abs(value) < 1e9 and not isinstance(value, bool):
                return float(value)
            case ast.Name(name) if name[0] == "b" and name[1:].isdecimal():
                return band(int(name[1:]))
        raise ValueError("only bands such as b5, numbers, brackets and + - * / are allowed")


def ratios_in(text: str) -> tuple[str, ...]:
    """With commas between. `skarn` is that paper's six, and `all` its fifteen."""
    named = {"skarn": CHOSEN_RATIOS, "all": SKARN_RATIOS, "none": ()}
    parts = filter(None, map(str.strip, text.replace(";", ",").split(",")))
    found = tuple(dict.fromkeys(ratio for part in parts for ratio in named.get(part.lower(), [part])))
    if len(found) > MAX_RATIOS:
        raise SlickwatchError(f"a model has at most {MAX_RATIOS} ratios")
    return found
