"""Writes `simulated_masked_outliers.csv`: invented loans, of which the last 12 mask each other.

For 188 loans the loss follows the loan-to-value ratio and income, and not the fee. The other 12
have high fees and high losses. Together they pull least squares towards them, so that the fee
looks significant and none of them has a large residual.
"""

from pathlib import Path

import numpy as np
import polars as pl

LOANS, PLANTED = 200, 12

random = np.random.default_rng(4)
loan_to_value = random.normal(70, 10, LOANS)
income = random.normal(55, 12, LOANS)
fee = random.normal(1.5, 0.3, LOANS)
loss = 10 + 0.3 * loan_to_value - 0.15 * income + random.normal(0, 2, LOANS)
fee[-PLANTED:] = random.normal(4.5, 0.1, PLANTED)
loss[-PLANTED:] += 22

pl.DataFrame(
    {
        "loan": [f"SIM-{number:03}" for number in range(LOANS)],
        "loan_to_value": loan_to_value,
        "income": income,
        "fee": fee,
        "loss": loss,
    }
).write_csv(Path(__file__).with_name("simulated_masked_outliers.csv"), float_precision=2)
