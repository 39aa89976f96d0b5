"""Invented house prices, under the column names that the docs' programs use."""

import numpy as np


def prices(rows=48):
    """As CSV. The first three houses are mispriced, and one lacks its age."""
    random = np.random.default_rng(0)
    area, age = random.uniform(50, 150, rows), random.uniform(0, 60, rows)
    price = 100 + 2 * area - age + random.normal(0, 5, rows)
    price[:3] += 80
    lines = ["house,sold,area,age,price"]
    for row in range(rows):
        sold, years = np.datetime64("2021-01-01") + row, "" if row == 20 else f"{age[row]:.0f}"
        lines.append(f"Å-{row},{sold},{area[row]:.1f},{years},{price[row]:.1f}")
    return "\n".join([*lines, ""]).encode()
