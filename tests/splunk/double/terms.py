"""The terms of the search command. OR binds more tightly than AND, unlike in eval."""

import re

from tests.splunk.double.expressions import COMPARISONS
from tests.splunk.double.syntax import QUOTED, SplError, number, unquote, values_of, wildcard

_TOKEN = re.compile(rf'\s*({QUOTED}|[<>!]=|[(),=<>]|[^\s(),=<>!"]+)', re.DOTALL)
TIME_MODIFIERS = ("earliest", "latest", "_index_earliest", "_index_latest")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def span_seconds(text):
    if not (match := re.fullmatch(r"(\d*)([smhdw])", text)):
        raise SplError(f"span not implemented: {text}")
    return int(match[1] or 1) * _SECONDS[match[2]]


def resolve_time(text, now, utc_offset=0):
    """Epoch seconds for a time modifier. Snapping follows the searcher's zone."""
    if number(text) is not None:
        return number(text)
    if text == "now":
        return now
    if not (match := re.fullmatch(r"(?:([-+])(\w+))?(?:@([smhd]))?", text)):
        raise SplError(f"time not implemented: {text}")
    moved = now + (int(f"{match[1]}{span_seconds(match[2])}") if match[1] else 0)
    return moved - (moved + utc_offset) % _SECONDS[match[3]] if match[3] else moved


class Terms:
    """`matches` tests a row. `times` holds the time modifiers, and `indexes` the patterns given for index."""

    def __init__(self, text):
        if _TOKEN.sub("", text).strip():
            raise SplError(f"cannot read the terms: {text}")
        self._tokens, self.times, self.indexes = _TOKEN.findall(text), {}, []
        self.matches = self._all()
        if self._tokens:
            raise SplError(f"unexpected {self._tokens[0]} in: {text}")

    def _accept(self, *wanted):
        return self._tokens.pop(0) if self._tokens and self._tokens[0] in wanted else None

    def _next(self):
        if not self._tokens:
            raise SplError("the terms end too soon")
        return self._tokens.pop(0)

    def _all(self):
        tests = []
        while self._tokens and self._tokens[0] != ")":
            self._accept("AND")
            tests.append(self._any())
        return lambda row: all(test(row) for test in tests)

    def _any(self):
        tests = [self._term()]
        while self._accept("OR"):
            tests.append(self._term())
        return tests[0] if len(tests) == 1 else lambda row: any(test(row) for test in tests)

    def _term(self):
        token = self._next()
        if token == "NOT":
            test = self._term()
            return lambda row: not test(row)
        if token == "(":
            test = self._all()
            self._next()
            return test
        if token == "*":
            return lambda _row: True
        if self._accept("IN") and self._accept("("):
            tests = [self._field(token, "=", value) for value in iter(self._next, ")") if value != ","]
            return lambda row: any(test(row) for test in tests)
        if symbol := self._accept(*COMPARISONS):
            return self._field(token, symbol, self._next())
        if token.startswith('"'):
            phrase = unquote(token).lower()
            return lambda row: any(phrase in each.lower() for value in row.values() for each in values_of(value))
        raise SplError(f"keyword search not implemented: {token}")

    def _field(self, name, symbol, value):
        name, value = unquote(name), unquote(value)
        if name in TIME_MODIFIERS:
            self.times[name] = value
            return lambda _row: True
        if name == "index":
            self.indexes.append(wildcard(value))
        if symbol in ("=", "!="):
            fits = wildcard(value, re.IGNORECASE).fullmatch
            return lambda row: any(bool(fits(each)) == (symbol == "=") for each in values_of(row.get(name)))
        if number(value) is None:
            raise SplError(f"ordering text is not implemented: {name}{symbol}{value}")
        test, bound = COMPARISONS[symbol], number(value)
        return lambda row: any(
            number(each) is not None and test(number(each), bound) for each in values_of(row.get(name))
        )
