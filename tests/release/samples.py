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


def sales(rows=80):
    """The prices with more columns. One agent sold the eight houses that are now mispriced."""
    random = np.random.default_rng(1)
    header, *houses = prices(rows).decode().splitlines()
    lines = [f"{header},agent,sample,outcome,valuation"]
    for row, line in enumerate(houses):
        house, sold, area, age, price = line.split(",")
        price = float(price) + 80 * (3 <= row < 8)
        agent = "Quill" if row < 8 else ["Ames", "Boyd", "Cole"][row % 3]
        sample = "test" if row >= 8 and row % 4 == 3 else "train"
        # The rarer outcome is "paid", so a rule that goes by the words would take the other.
        outcome = "paid" if float(area) + random.normal(0, 25) > 112 else "default"
        valuation = 70 + 2 * float(area)
        lines.append(
            f"{house},{sold},{area},{age},{price:.1f},{agent},{sample},{outcome},{valuation:.1f}"
        )
    return "\n".join([*lines, ""]).encode()
