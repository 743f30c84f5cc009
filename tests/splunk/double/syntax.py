"""Macros, pipes, quotes and brackets."""

import re

QUOTED = r'"(?:[^"\\]|\\.)*"'


class SplError(Exception):
    """The search is wrong, or uses SPL that the double does not implement."""


class SearchFailedError(Exception):
    """A command reported an error."""


def unquote(word):
    """Splunk undoes only the escapes of a quote, a backslash and a pipe."""
    return re.sub(QUOTED, lambda match: re.sub(r'\\(["\\|])', r"\1", match[0][1:-1]), word, flags=re.DOTALL)


def words(text):
    """Splits at spaces and commas outside quotes, and keeps the quotes."""
    return re.findall(rf'(?:{QUOTED}|[^\s,"])+', text, re.DOTALL)


def options_and_rest(text, allowed):
    """The leading name=value pairs, which must be among `allowed`, and the text after them."""
    options = {}
    while (match := re.match(rf"\s*(\w+)=({QUOTED}|[^\s\"]+)", text)) and match[1] in allowed:
        options[match[1]], text = unquote(match[2]), text[match.end() :]
    if re.match(r"\s*\w+=", text):
        raise SplError(f"option not implemented: {text.split()[0]}")
    return options, text.strip()


def split_outside(text, separator):
    """Splits at a character outside quotes, round brackets and square brackets."""
    parts, closers = [""], []
    for token in re.findall(rf"{QUOTED}|.", text, re.DOTALL):
        if token == '"' or (token in (")", "]") and closers[-1:] != [token]):
            raise SplError(f"unbalanced {token} in: {text}")
        if token in ("(", "["):
            closers.append(")" if token == "(" else "]")
        elif token in (")", "]"):
            closers.pop()
        if token == separator and not closers:
            parts.append("")
        else:
            parts[-1] += token
    if closers:
        raise SplError(f"missing {closers[-1]} in: {text}")
    return [part.strip() for part in parts]


def expand_macros(text, macros):
    def expand(match):
        if not match[1]:
            return match[0]
        name, has_arguments, listed = match[1].partition("(")
        values = split_outside(listed.removesuffix(")"), ",") if has_arguments else []
        stanza = f"{name}({len(values)})" if values else name
        if any(re.match(r'[^"]*=', value) for value in values):
            raise SplError(f"Splunk takes text before = for the name of a macro's argument: {match[0]}")
        if stanza not in macros:
            raise SplError(f"no macro {stanza}")
        given = dict(zip(words(macros[stanza].get("args", "")), values))
        definition = re.sub(r"\$(\w+)\$", lambda name: given.get(name[1], name[0]), macros[stanza]["definition"])
        return expand_macros(definition, macros)

    return re.sub(rf"{QUOTED}|`([^`]+)`", expand, text, flags=re.DOTALL)


def replace_subsearches(text, run):
    """Puts `run(subsearch)` in the place of each outermost pair of square brackets."""
    result, inner, depth = "", "", 0
    for token in re.findall(rf"{QUOTED}|.", text, re.DOTALL):
        depth -= token == "]"
        if depth:
            inner += token
        elif token == "]":
            result, inner = result + run(inner), ""
        elif token != "[":
            result += token
        depth += token == "["
    return result


def wildcard(pattern, flags=0):
    return re.compile("(.*)".join(map(re.escape, pattern.split("*"))), flags | re.DOTALL)


def number(value):
    """The number that a value spells, or None."""
    if isinstance(value, (int, float)):
        return value
    return float(value) if isinstance(value, str) and _NUMBER.fullmatch(value) else None


def text_of(value):
    """A value as a row holds it: text, a list of two or more texts, or None."""
    if isinstance(value, list):
        return [text_of(each) for each in value] if len(value) > 1 else text_of(value[0] if value else None)
    if isinstance(value, bool):
        raise SplError("a field cannot be assigned a Boolean")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return None if value is None else str(value)


def values_of(value):
    return value if isinstance(value, list) else [] if value is None else [value]


_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
