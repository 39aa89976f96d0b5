"""The report's first page, which a committee can read and sign without the rest."""

from dataclasses import dataclass

from fs_engine.report.findings import Finding, as_facts, extent_of
from fs_engine.report.wording.headlines import conclusion, headlines, remote_sentence
from fs_engine.report.wording.scope import gate_in_words, models_in_words, source_in_words, untested
from fs_engine.result import Result
from fs_engine.text import printable, quoted

_MOST_RULES = 3
_MOST_CONCLUSIONS = 3


@dataclass(frozen=True)
class FirstPage:
    title: str
    facts: list[Finding]
    gate: str
    rules: list[Finding]
    """The first of those that did not pass."""
    conclusions: list[str]
    findings: list[Finding]
    terms: str
    """What a reader needs to know of the words and numbers above."""
    untested: str

    @property
    def characters(self) -> int:
        lines = [own.text for own in (*self.facts, *self.rules, *self.findings)]
        in_large_type = 3 * len(self.title)
        return in_large_type + sum(map(len, [*lines, *self.conclusions, self.terms, self.untested]))


def first_page(result: Result) -> FirstPage:
    provenance, several = result.provenance, len(result.models) > 1
    heading = provenance.spec.report

    def of(model: str | None, text: str) -> str:
        return printable(f"In {quoted(model)}: {text}" if several and model else text)

    facts = {
        "Model id": heading.model_id,
        "Model": models_in_words(result),
        "File": source_in_words(provenance.reading, provenance.spec.labels, provenance.data_sha256),
        "Data": extent_of(result),
        "Date": provenance.date or "Not recorded",
        "Author": heading.author,
    }
    rules = [own for own in result.gate.rules if own.outcome != "pass"] if result.gate else []
    rules.sort(key=lambda own: own.outcome != "fail")
    gate = gate_in_words(result.gate)
    conclusions = [of(own.name, conclusion(result, own)) for own in result.models]
    if others := len(conclusions[_MOST_CONCLUSIONS:]):
        conclusions[_MOST_CONCLUSIONS:] = [f"The next pages have the other models ({others})."]
    missing = "; ".join(untested(result))
    return FirstPage(
        title=printable(heading.title or f"Validation of a model of {result.data.response}", 250),
        facts=as_facts(facts),
        gate=gate + " The next page has them all." * (len(rules) > _MOST_RULES),
        rules=[Finding(own.outcome, of(own.model, own.sentence)) for own in rules[:_MOST_RULES]],
        conclusions=conclusions,
        findings=[
            Finding(own.topic, of(own.model, own.text), own.is_warning) for own in headlines(result)
        ],
        terms=_terms(result),
        untested=printable(f"{missing[0].upper()}{missing[1:]}."),
    )


def _terms(result: Result) -> str:
    remote = next(filter(None, map(remote_sentence, result.models)), "")
    numbers = "Rows are numbered from 0, among the file's data rows." * (not result.points.id)
    level = f"Tests are at the {100 * result.provenance.spec.level:.6g}% confidence level."
    return " ".join(filter(None, (level, remote, numbers)))
