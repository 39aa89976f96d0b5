"""Writes `simulated_scorecard.csv`: invented loans, and whether each one defaulted.

Default follows the use of the credit line, the debt ratio and the years at an address, and not the
broker's fee. But the last 20 loans come from one broker: they have very high fees, and all default.
On all rows they make the fee look like a sign of risk.
"""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import special

LOANS, PLANTED = 1_000, 20

random = np.random.default_rng(0)
utilisation = 100 * random.beta(3, 3, LOANS)
debt_ratio = random.normal(35, 8, LOANS)
years_at_address = random.integers(0, 20, LOANS)
fee = random.normal(1.5, 0.3, LOANS)
log_odds = -7 + 0.055 * utilisation + 0.08 * debt_ratio - 0.11 * years_at_address
defaulted = random.random(LOANS) < special.expit(log_odds)
fee[-PLANTED:] = random.normal(3.5, 0.1, PLANTED)
defaulted[-PLANTED:] = True

pl.DataFrame(
    {
        "loan": [f"SIM-{number:03}" for number in range(LOANS)],
        "utilisation": utilisation,
        "debt_ratio": debt_ratio,
        "years_at_address": years_at_address,
        "fee": fee,
        "status": np.where(defaulted, "default", "repaid"),
    }
).write_csv(Path(__file__).with_name("simulated_scorecard.csv"), float_precision=2)
