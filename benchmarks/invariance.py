"""Counts the real data sets on which a change that means nothing changes a conclusion.

python -m benchmarks.invariance [part of a set's name ...]
"""

import sys
from collections import Counter

from benchmarks import corpus
from tests.findings.invariance import CHANGES, differences

MOST_ROWS = 2_000


def main(wanted):
    entries = [*corpus.entries(), *(entry for entry in corpus.FURTHER if entry.item == "Cars93")]
    entries = [e for e in entries if not wanted or any(part in e.name for part in wanted)]
    counts = Counter()
    for entry in entries:
        for change, differing in differences(*entry.load(MOST_ROWS)).items():
            print(entry.name, change, differing, flush=True)
            counts.update((change, what) for what in differing)
    print(f"\n| Of {len(entries)} sets | Verdicts | Outliers | Remote rows |\n|---|---|---|---|")
    for change in CHANGES:
        cells = (str(counts[change, what]) for what in ("verdicts", "outliers", "remote"))
        print(f"| {change} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(sys.argv[1:])
