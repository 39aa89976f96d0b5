"""What the robust trace found, in plain words."""

from fs_engine.result.robust_trace import Agreement, RobustFit, RobustTrace


def trace_sentence(trace: RobustTrace) -> str:
    switches = trace.switches
    if not trace.outliers_move_the_fit:
        found = "There is no switch from robust to least squares: no outliers move the fit far."
    elif switches.lts is None and switches.s is None and switches.mm is None:
        found = "Outliers move least squares, and LTS, S and MM all resist them at every level."
    else:
        found = (
            f"LTS {_course(trace.lts, switches.lts, 'a breakdown point')}, "
            f"S {_course(trace.s, switches.s, 'a breakdown point')}, and "
            f"MM {_course(trace.mm, switches.mm, 'an efficiency')}."
        )
    flagged = trace.agreement
    if trace.mm[0].scale == 0 and flagged.robust_count:
        found += " Over half the rows fit exactly, so the S estimate flags all the rest."
    found += f" {_outliers(flagged)}"
    if trace.outliers_move_the_fit and not (flagged.robust_count or flagged.forward_search_count):
        found += " The rows that move the fit are only borderline, so this may be chance."
    return found


def _course(fits: list[RobustFit], switch: float | None, measure: str) -> str:
    if switch is None:
        return "stays robust"
    if switch == fits[0].level:
        return "is nearer least squares at every level"
    return f"switches to least squares at {measure} of {switch:g}"


def _outliers(found: Agreement) -> str:
    robust, forward, shared = found.robust_count, found.forward_search_count, found.shared_count
    if robust == forward == shared:
        if not shared:
            return "Neither the S estimate nor the Forward Search flags a row."
        rows = "row" if shared == 1 else f"{shared:,} rows"
        return f"The S estimate and the Forward Search flag the same {rows}."
    verdict = "agree but for borderline rows" if found.agree else "do not agree"
    return (
        f"The outliers {verdict}: the S estimate flags {robust:,}, the Forward Search {forward:,}, "
        f"and {shared:,} {'is' if shared == 1 else 'are'} in both lists."
    )
