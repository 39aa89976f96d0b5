"""Times `read_table` on a large CSV beside Polars' bare `read_csv` of the same file."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from fs_engine.tables import read_table

COLUMNS = 20
TARGET = 2.0


def tables(rows: int) -> Iterator[tuple[str, pl.DataFrame]]:
    random = np.random.default_rng(0)
    numbers = pl.DataFrame(random.normal(size=(rows, COLUMNS)))
    yield "floats at full precision", numbers
    rounded = numbers.select(pl.all().round(4))
    yield "floats to four decimals", rounded
    yield "whole numbers", pl.DataFrame(random.integers(100_000, size=(rows, COLUMNS)))
    row = pl.int_range(rows)
    yield (
        "ids, dates, levels, counts, floats, gaps",
        rounded.with_columns(
            column_0="L" + row.cast(pl.String),
            column_1=(row // 300 + 15_000).cast(pl.Date),
            column_2=pl.Series(random.choice(["north", "south", "east", "west"], rows)),
            column_3=pl.Series(random.random(rows) < 0.5),
            column_4=pl.Series(random.poisson(40, rows)),
            column_5=pl.when(pl.col("column_5") < 2).then("column_5"),
        ),
    )


def seconds(read: Callable[[Path], object], path: Path) -> tuple[float, float]:
    """Elapsed time and processor time."""
    elapsed, processor = time.perf_counter(), time.process_time()
    read(path)
    return time.perf_counter() - elapsed, time.process_time() - processor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print(f"{options.rows:,} x {COLUMNS}, best of {options.repeats}; the target is {TARGET}x")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, frame in tables(options.rows):
            frame.write_csv(path)
            runs = [
                (seconds(pl.read_csv, path), seconds(read_table, path))
                for _ in range(options.repeats)
            ]
            bare, ours = np.min(runs, axis=0)
            elapsed, processor = ours / bare
            print(
                f"{name:42} {path.stat().st_size / 1e6:4.0f} MB  Polars {bare[0]:.2f} s  "
                f"read_table {ours[0]:.2f} s  {elapsed:.2f}x  (processor time {processor:.2f}x)"
            )


if __name__ == "__main__":
    main()
