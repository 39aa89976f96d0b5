"""What docs/measurements.md says of the error in the Bitcoin data."""

import pytest

from fs_engine import analyse, read_table


def test_the_oil_error_reverses_signs_on_all_rows_and_spares_the_first_regime(reference):
    tables = [
        read_table(reference / "bitcoin" / file)
        for file in ("bitcoin.csv", "bitcoin_reconstructed.csv")
    ]
    spec = {"response": "bitcoin", "time": "date"}
    faulty, sound = (analyse(table, spec).models[0] for table in tables)
    for name, expected in {"oil": (-7.0, 4.5), "usd_eur": (3.3, -3.0)}.items():
        found = [model.steps.t[name][-1] for model in (faulty, sound)]
        assert found == pytest.approx(expected, abs=0.06)
    for model in (faulty, sound):
        assert (model.outliers.rows, model.errors.regime.time) == ([], "2017-04-27")
        assert {own.verdict for own in model.predictors.values()} == {
            "inconclusive",
            "not_significant",
        }
    faulty, sound = (analyse(table, spec | {"errors": "normal"}).models[0] for table in tables)
    assert faulty.outliers.rows == sound.outliers.rows
    assert (len(sound.outliers.rows), sound.outliers.times[0]) == (350, "2017-05-10")
    assert faulty.selected == sound.selected == ["sp500"]
