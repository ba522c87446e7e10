"""Finds the strings and comments in Python source.

`tokenize` won't do: stored source may be a fragment, or written for a newer Python, and f-strings are split into
tokens only from 3.12 on.
"""

import re
from collections.abc import Callable

_QUOTE = "'''|\"\"\"|'|\""
# An f-string's field, which may hold one more level of braces.
_FIELD = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_COMMENT = r"#[^\n]*"
_F_STRING = (
    rf"\b(?i:r?f|fr)(?P<f_quote>{_QUOTE})"
    rf"(?:\{{\{{|{_FIELD}|\\[^{{]|(?!(?P=f_quote)).)*"
    r"(?P=f_quote)?"
)
_STRING = (
    # Taken with the string, since it shows that the ordinary word in `user="root"` is a name.
    r"(?:\b(?:user|host)(?:name)?[ =:]+)?"
    rf"(?P<quote>{_QUOTE})"
    r"(?:\\.|(?!(?P=quote)).)*"
    r"(?P=quote)?"
)
_LITERAL = re.compile(f"{_COMMENT}|{_F_STRING}|{_STRING}", re.DOTALL)
_ESCAPED_BRACE_OR_FIELD = re.compile(rf"\{{\{{|{_FIELD}")


def rewrite_literals(source: str, rewrite: Callable[[str], str]) -> str:
    """Apply `rewrite` to each string and comment, and to none of the code."""

    def rewrite_literal(literal: re.Match[str]) -> str:
        if literal["f_quote"]:
            return _rewrite_f_string(literal[0], rewrite)
        return rewrite(literal[0])

    return _LITERAL.sub(rewrite_literal, source)


def _rewrite_f_string(literal: str, rewrite: Callable[[str], str]) -> str:
    """The fields are code. Placeholders stand in for them, since a URL or a path may run on across one."""
    fields: dict[str, str] = {}

    def set_aside(match: re.Match[str]) -> str:
        if match[0] == "{{":
            return match[0]
        # Source can't hold a NUL, so nothing else looks like this.
        placeholder = f"{{\0{len(fields)}}}"
        fields[placeholder] = rewrite_literals(match[0], rewrite)
        return placeholder

    text = rewrite(_ESCAPED_BRACE_OR_FIELD.sub(set_aside, literal))
    for placeholder, field in fields.items():
        text = text.replace(placeholder, field)
    return text
