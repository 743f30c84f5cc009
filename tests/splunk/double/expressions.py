"""The expressions of eval and where. FUNCTIONS take evaluated arguments, with None for null."""

import hashlib
import json
import math
import operator
import re
from urllib.parse import unquote as percent_decoded

from tests.splunk.double.syntax import QUOTED, SplError, number, text_of, unquote, values_of

_TOKEN = re.compile(rf"\s*({QUOTED}|'[^']*'|\d+(?:\.\d+)?|[A-Za-z_]\w*|[<>!=]=|[-+*/%.<>=(),])", re.DOTALL)
COMPARISONS = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def numeric(function):
    """Gives null unless every argument is a number."""

    def call(*values):
        numbers = [number(value) for value in values]
        return None if None in numbers else function(*numbers)

    return call


FUNCTIONS = {
    "coalesce": lambda *values: next((value for value in values if value is not None), None),
    "floor": numeric(math.floor),
    "if": lambda condition, yes, no: yes if condition is True else no,
    "in": lambda value, *listed: value in listed,
    "json_object": lambda *pairs: json.dumps(dict(zip(pairs[::2], pairs[1::2]))),
    "isnotnull": lambda value: value is not None,
    "isnull": lambda value: value is None,
    "max": lambda *values: max((number(value) for value in values if number(value) is not None), default=None),
    "mvappend": lambda *cells: [value for cell in cells for value in values_of(cell)] or None,
    "mvsort": lambda values: sorted(values_of(values)) or None,
    "mvjoin": lambda values, separator: separator.join(values_of(text_of(values))) if values is not None else None,
    "null": lambda: None,
    "replace": lambda text, pattern, replacement: text and re.sub(pattern, replacement, text),
    "round": numeric(lambda value, digits=0: round(value, int(digits))),
    "sha256": lambda text: text and hashlib.sha256(text.encode()).hexdigest(),
    "split": lambda value, separator: value.split(separator) if isinstance(value, str) else None,
    "substr": lambda text, start, length: text and text[int(start) - 1 :][: int(length)],
    "urldecode": percent_decoded,
}


def _add(left, right):
    both_text = isinstance(left, str) and isinstance(right, str) and None in (number(left), number(right))
    return left + right if both_text else numeric(operator.add)(left, right)


def _comparison(test):
    def compare(left, right):
        if left is None or right is None:
            return None
        pairs = [(a, b) for a in values_of(left) for b in values_of(right)]
        return any(
            test(text_of(a), text_of(b)) if None in (number(a), number(b)) else test(number(a), number(b))
            for a, b in pairs
        )

    return compare


# From the loosest to the tightest. NOT comes between AND and the comparisons.
_LEVELS = (
    {"OR": lambda left, right: left is True or right is True},
    {"AND": lambda left, right: left is True and right is True},
    {symbol: _comparison(test) for symbol, test in COMPARISONS.items()},
    {".": lambda left, right: None if None in (left, right) else text_of(left) + text_of(right)},
    {"+": _add, "-": numeric(operator.sub)},
    {
        "*": numeric(operator.mul),
        "/": numeric(lambda left, right: left / right if right else None),
        "%": numeric(lambda left, right: math.fmod(left, right) if right else None),
    },
)


def compile_expression(text, now):
    """A function from a row to the expression's value."""
    if _TOKEN.sub("", text).strip():
        raise SplError(f"cannot read the expression: {text}")
    parser = _Parser(_TOKEN.findall(text), now)
    expression = parser.level(0)
    if parser.tokens:
        raise SplError(f"unexpected {parser.tokens[0]} in: {text}")
    return expression


class _Parser:
    def __init__(self, tokens, now):
        self.tokens, self.functions = tokens, {**FUNCTIONS, "now": lambda: int(now)}

    def accept(self, *wanted):
        return self.tokens.pop(0) if self.tokens and self.tokens[0] in wanted else None

    def level(self, depth):
        if depth == len(_LEVELS):
            return self.atom()
        if depth == 2 and self.accept("NOT"):
            return _applied(lambda value: value is not True, self.level(depth))
        left = self.level(depth + 1)
        while symbol := self.accept(*_LEVELS[depth]):
            left = _applied(_LEVELS[depth][symbol], left, self.level(depth + 1))
        return left

    def atom(self):
        if self.accept("-"):
            return _applied(numeric(operator.neg), self.atom())
        if self.accept("("):
            (inner,) = self.arguments()
            return inner
        token = self.tokens.pop(0) if self.tokens else ")"
        if token[0] == '"' or token[0].isdigit():
            constant = unquote(token) if token[0] == '"' else float(token)
            return lambda _row: constant
        if not re.match(r"[\w']", token):
            raise SplError(f"unexpected {token} in an expression")
        if not self.accept("("):
            return lambda row: row.get(token.strip("'"))
        if token not in (*self.functions, "case"):
            raise SplError(f"function not implemented: {token}")
        arguments = self.arguments()
        return _first_case(arguments) if token == "case" else _applied(self.functions[token], *arguments)

    def arguments(self):
        found = []
        while not self.accept(")"):
            if found and not self.accept(","):
                raise SplError("expected , or ) in an expression")
            found.append(self.level(0))
        return found


def _first_case(arguments):
    """Works out only the value that it gives, since the others may be long."""
    pairs = list(zip(arguments[::2], arguments[1::2]))
    return lambda row: next((value(row) for condition, value in pairs if condition(row) is True), None)


def _applied(function, *arguments):
    return lambda row: function(*[argument(row) for argument in arguments])
