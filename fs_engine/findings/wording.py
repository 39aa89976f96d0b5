"""Numbers and rows inside sentences."""

MAX_LISTED_ROWS = 100


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:,.0f}" if 1_000 <= abs(value) < 1e12 else f"{value:.4g}"


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"
