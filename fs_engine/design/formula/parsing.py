"""From a formula's text to its terms, with the table's names but none of its values."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode

from fs_engine.design.formula.expressions import MAX_PARTS, Expression, Reader, refusal
from fs_engine.design.roles import find_column
from fs_engine.tables.names import matches
from fs_engine.text import quoted

MAX_TERMS = 250
"""Each term costs a search of its own."""
_MAX_EXPANDED = 5_000
"""That expanding may try, counting repeats. It bounds the time that a request can take."""
_STRING = r"""(?:"[^"]*"|'[^']*')"""
_WORDS = re.compile(
    rf"`(?P<quoted>[^`]+)`|Q\(\s*(?P<q>{_STRING})\s*\)|(?P<string>{_STRING})"
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<option>[a-z]+\s*=(?!=))|(?P<name>[^\W\d][\w.]*)|(?P<other>[^-+*/^:~()\[\]{},<>=!\s])"
)
_KEY = re.compile(r"_\d+_")


@dataclass(frozen=True)
class Formula:
    response: Expression
    terms: list[tuple[Expression, ...]]
    """Each is a product of factors."""

    @property
    def factors(self) -> dict[str, Expression]:
        return {factor.name: factor for term in self.terms for factor in term}


def parse_formula(text: str, columns: list[str]) -> Formula:
    masked, reader = _mask(text, columns)
    sides = masked.replace("^", "**").split("~")
    if len(sides) != 2 or not all(side.strip() for side in sides):
        raise refusal("A formula has the response, one ~ and the terms, as in y ~ a + log(b).")

    @cache
    def read(text: str) -> Expression:
        expression = reader.read(text)
        if expression.operation != "column" and expression.name in columns:
            raise refusal(
                f"{quoted(expression.name)} is also a column. To use that, put it in `backticks`."
            )
        return expression

    response = read(sides[0])
    terms: dict[frozenset[str], tuple[Expression, ...]] = {}
    for factors in _expand(sides[1], reader):
        term = {factor.name: factor for factor in map(read, factors)}
        terms.setdefault(frozenset(term), tuple(term.values()))
    return Formula(response, list(terms.values()))


def _mask(text: str, columns: list[str]) -> tuple[str, Reader]:
    """Hide names and strings from the parsers, so that no character in them has a meaning."""
    names: dict[str, str] = {}
    strings: dict[str, str] = {}
    keys: dict[tuple[bool, str], str] = {}
    matching = cache(lambda name: matches(name, columns))

    def hide(match: re.Match[str]) -> str:
        kind = str(match.lastgroup)
        if kind == "other":
            raise refusal(
                f"{quoted(match[0])}, at character {match.start() + 1}, is not allowed in a "
                "formula. If it is part of a column's name, put the name in `backticks`."
            )
        if kind in ("number", "option"):
            return match[0]
        word = match[kind][1:-1] if kind in ("q", "string") else match[kind]
        is_call = text[match.end() :].lstrip().startswith("(")
        if is_call:
            word = word.removeprefix("np.")
        elif kind != "string" and len(meant := matching(word)) == 1:
            word = meant[0]  # So that two spellings of a column are one term.
        key = keys.setdefault((kind == "string", word), f"_{len(keys)}_")
        (strings if kind == "string" else names)[key] = word
        return key

    def shown(match: re.Match[str]) -> str:
        if match[0] in strings:
            return repr(strings[match[0]])
        name = names.get(match[0], match[0])
        return name if name.replace(".", "_").isidentifier() else f"`{name}`"

    masked = re.sub(r"(?<=_) \(", "(", " ".join(_WORDS.sub(hide, text).split()))
    column = cache(lambda name: find_column(name, columns, "formula"))
    return masked, Reader(names, strings, column, lambda part: _KEY.sub(shown, part))


def _expand(text: str, reader: Reader) -> list[list[str]]:
    """Each term's factors, the main effects first."""
    parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
    try:
        _count(parser.get_ast(text), reader)
        expanded: Any = parser.get_terms(text)
    except (RecursionError, MemoryError):
        raise _too_large() from None
    except SyntaxError as error:
        raise reader.not_allowed(error.text or text) from None
    except AttributeError:  # What formulaic 1.2 raises for (a].
        raise refusal("The formula cannot be read: its brackets do not match.") from None
    except FormulaicError as error:
        fault = reader.restore(str(error).partition("\n")[0])
        raise refusal(f"The formula cannot be read: {fault[:200]}") from None
    terms = [[factor.expr for factor in term.factors] for term in expanded.root]
    if ["1"] not in terms:
        raise refusal("Every model here has an intercept, so a formula cannot remove it.")
    terms.remove(["1"])
    if not terms:
        raise refusal("The formula has no term but the intercept.")
    if len(terms) > MAX_TERMS:
        raise _too_large()
    return sorted(terms, key=len)


def _count(node: Any, reader: Reader) -> int:
    """The most terms that a node can expand to. Refuses what would take long to expand."""
    if not isinstance(node, ASTNode):
        if not node.token.isdigit():
            reader.read(node.token)  # Also one that is subtracted, and so makes no term.
        return 1
    symbol, counts = node.operator.symbol, [_count(operand, reader) for operand in node.args]
    count = sum(counts)
    if symbol in ("*", ":"):
        count = counts[0] * counts[1] + count * (symbol == "*")
    elif symbol == "**":
        power = str(getattr(node.args[1], "token", ""))
        if counts[0] == 1 or not re.fullmatch("[1-9]", power):
            raise refusal(
                "Between terms, a power means interactions, as in (a + b + c)**2, up to 9. For "
                "the power of a number, write I(x**2)."
            )
        count = counts[0] ** int(power)
    elif symbol == "/" and any(
        getattr(operand, "token", "_")[0].isdigit() for operand in node.args
    ):
        raise refusal("Between terms, / means nesting. For arithmetic, write I(x / 100).")
    if count > _MAX_EXPANDED:
        raise _too_large()
    return count


def _too_large() -> Exception:
    return refusal(
        f"The formula expands too far: the limit is {MAX_TERMS} terms, of {MAX_PARTS} parts each."
    )
