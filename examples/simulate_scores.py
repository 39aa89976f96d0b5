"""Writes `simulated_scores_q3.csv` and `_q4.csv`: invented loans, scored by one fixed scorecard.

The scorecard is right in the third quarter. In the fourth, borrowers use more of their credit line,
and those who rent default more often than it expects.
"""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import special

LOANS = 1_500

random = np.random.default_rng(0)
for quarter, use, renting_effect in (("q3", 3.0, 0.0), ("q4", 5.0, 1.0)):
    utilisation = np.round(100 * random.beta(use, 3, LOANS))
    debt_ratio = np.round(random.normal(35, 8, LOANS))
    rents = random.random(LOANS) < 0.4
    log_odds = -7 + 0.045 * utilisation + 0.08 * debt_ratio
    defaulted = random.random(LOANS) < special.expit(log_odds + renting_effect * rents)
    pl.DataFrame(
        {
            "utilisation": utilisation.astype(int),
            "debt_ratio": debt_ratio.astype(int),
            "home": np.where(rents, "rents", "owns"),
            "pd": special.expit(log_odds),
            "default": defaulted.astype(int),
        }
    ).write_csv(Path(__file__).with_name(f"simulated_scores_{quarter}.csv"), float_precision=4)
