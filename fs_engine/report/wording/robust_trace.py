"""What the robust trace found, in plain words."""

from fs_engine.result.robust_trace import Agreement, RobustFit, RobustTrace


def trace_sentence(trace: RobustTrace) -> str:
    switches = trace.switches
    if not trace.outliers_move_the_fit:
        text = "There is no switch from robust to least squares: no outliers move the fit far."
    elif switches.lts is None and switches.s is None and switches.mm is None:
        text = "Outliers move least squares, and LTS, S and MM all resist them at every level."
    else:
        text = (
            f"LTS {_course(trace.lts, switches.lts, 'a breakdown point')}, "
            f"S {_course(trace.s, switches.s, 'a breakdown point')}, and "
            f"MM {_course(trace.mm, switches.mm, 'an efficiency')}."
        )
    flagged = trace.agreement
    if trace.mm[0].scale == 0 and flagged.robust_count:
        text += " Over half the rows fit exactly, so the S estimate flags all the rest."
    text += f" {_outliers(flagged)}"
    if trace.outliers_move_the_fit and not (flagged.robust_count or flagged.forward_search_count):
        text += " The rows that move the fit are only borderline, so this may be chance."
    return text


def _course(fits: list[RobustFit], switch: float | None, measure: str) -> str:
    if switch is None:
        return "stays robust"
    if switch == fits[0].level:
        return "is nearer least squares at every level"
    return f"switches to least squares at {measure} of {switch:g}"


def _outliers(agreement: Agreement) -> str:
    robust, forward = agreement.robust_count, agreement.forward_search_count
    shared = agreement.shared_count
    if robust == forward == shared:
        if not shared:
            return "Neither the S estimate nor the Forward Search flags a row."
        rows = "row" if shared == 1 else f"{shared:,} rows"
        return f"The S estimate and the Forward Search flag the same {rows}."
    verdict = "agree but for borderline rows" if agreement.agree else "do not agree"
    return (
        f"The outliers {verdict}: the S estimate flags {robust:,}, the Forward Search {forward:,}, "
        f"and {shared:,} {'is' if shared == 1 else 'are'} in both lists."
    )
