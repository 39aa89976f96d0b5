"""What docs/case-study.md says of the linear model."""

import pytest

from fs_engine import analyse, read_table


def test_the_oil_error_reverses_signs_on_all_rows_and_spares_the_rows_kept(reference):
    faulty, sound = (
        analyse(
            read_table(reference / "bitcoin" / file), {"response": "bitcoin", "time": "date"}
        ).models[0]
        for file in ("bitcoin.csv", "bitcoin_reconstructed.csv")
    )
    assert faulty.outliers.rows == sound.outliers.rows
    assert len(sound.outliers.rows) == 350
    assert set(sound.outliers.rows) >= set(range(530, 713))
    for name, expected in {"oil": (-7.0, 4.5), "usd_eur": (3.3, -3.0)}.items():
        found = [model.regression.all_rows.terms[name].t for model in (faulty, sound)]
        assert found == pytest.approx(expected, abs=0.06)
    for name, term in sound.regression.without_outliers.terms.items():
        assert faulty.regression.without_outliers.terms[name].t == pytest.approx(term.t, abs=0.5)
    for model in (faulty, sound):
        assert model.selected == ["sp500"]
        assert {finding.verdict for finding in model.predictors.values()} == {"not_significant"}
