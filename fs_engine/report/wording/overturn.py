"""How few rows overturn a conclusion, in plain words."""

from fs_engine.result import ModelResult, Result
from fs_engine.result.display import OF_SIZE, row_names
from fs_engine.result.findings import PredictorFinding
from fs_engine.result.overturn import GroupOverturn, Overturn, OverturningSet
from fs_engine.result.segments import RowSet
from fs_engine.spec.findings import Gate
from fs_engine.text import counted, figure, listed, quoted, them


def word_the_overturns(result: Result) -> None:
    for model in result.models:
        for name, finding in model.predictors.items():
            if own := finding.overturn:
                own.sentence = _sentence(estimate_of(name, finding), own, result.data.rows_used)
                handfuls = (handful_sentence(model, name, of) for of in OF_SIZE)
                own.movers_sentence = " ".join(filter(None, handfuls))
    for comparison in result.comparisons:
        if own := comparison.overturn:
            subject = (
                f"the gain of {quoted(comparison.challenger)} over {quoted(comparison.baseline)}"
            )
            own.sentence = _sentence(subject, own, comparison.rows_compared)


def overturn_rule_sentence(name: str, gate: Gate, model: ModelResult) -> str:
    least, finding = gate.min_rows_to_overturn[name], model.predictors.get(name)
    must = f"{quoted(name)} must take at least {counted(least, 'row')} to lose its significance."
    if not (finding and finding.overturn):
        return f"{must} It has no t on all rows."
    doubt = f" {finding.sentence}" if finding.verdict == "inconclusive" else ""
    return f"{must} {finding.overturn.sentence}{doubt}"


def _sentence(subject: str, own: Overturn, rows: int) -> str:
    within = f"up to {own.limit:,} of the {rows:,} rows"
    if own.significance:
        reversal = f"No set of up to {own.limit:,} was found that reverses its sign."
        if own.sign:
            reversal = f"Removing {own.sign.count:,} reverses its sign{_beside_clean(own.sign)}."
        text = (
            f"Removing {own.significance.count:,} of the {rows:,} rows ends the significance of "
            f"{subject}{_beside_clean(own.significance)}. {reversal}"
        )
    elif own.significant:
        text = f"No set of {within} was found that ends the significance of {subject}."
    else:
        reversal = f"no set of {within} was found that reverses its sign"
        if own.sign:
            reversal = f"removing {own.sign.count:,} reverses its sign{_beside_clean(own.sign)}"
        text = f"On all {rows:,} rows {subject} is not significant, and {reversal}."
    groups = (_by_groups(kind, each, own.significant) for kind, each in own.groups.items())
    return " ".join([text, *groups])


def needed_if_clean(found: OverturningSet) -> str:
    return "over half" if found.clean_count is None else f"about {found.clean_count:,}"


def _beside_clean(found: OverturningSet) -> str:
    return f" (clean data with the same t would need {needed_if_clean(found)})"


def _by_groups(kind: str, own: GroupOverturn, significant: bool) -> str:
    claims = [("ends its significance", own.significance)] * significant
    claims.append(("reverses its sign", own.sign))
    among = f"of the {own.total:,} {kind}"
    found = [
        f"{each.count:,} {among} ({listed([str(label) for label in each.labels], 3)}) {claim}"
        for claim, each in claims
        if each
    ]
    if not found:
        return f"No set of up to {own.limit:,} {among} was found that {claims[0][0]}."
    return f"Removing {', and removing '.join(found)}."


def handful_sentence(model: ModelResult, name: str, of: RowSet) -> str:
    """On the rows that hold a coefficient down, or up. Empty if no handful does."""
    finding = model.predictors[name]
    own, way = finding.overturn, "down" if of == "held_down_by" else "up"
    movers = own and (own.held_down_by if way == "down" else own.held_up_by)
    if not (own and movers and (found := movers.handful)):
        return ""
    names, is_one = row_names(model, found.rows, found.ids, quoted), found.count == 1
    return (
        f"{counted(found.count, 'row')} {'holds' if is_one else 'hold'} {way} "
        f"{estimate_of(name, finding)}: {', '.join(names)}. "
        f"Without {them(found.count)} the estimate is {figure(found.estimate)} instead of "
        f"{figure(own.estimate)}, a move of {abs(movers.shift or 0.0):,.1f} standard errors."
    )


def estimate_of(name: str, finding: PredictorFinding) -> str:
    kind = "average effect" if finding.inside else "coefficient"
    return f"the {kind} of {quoted(finding.contrast or name)}"
