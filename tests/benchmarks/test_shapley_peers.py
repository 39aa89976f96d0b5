"""The benchmark's Shapley values, on a game whose values are known."""

import pytest

from benchmarks.shapley_peers import exact_values, sampled_values


def test_players_share_equally_what_they_gain_only_together():
    def worth(players):
        return 2.0 * (0 in players) + 6.0 * ({1, 2} <= players)

    def with_a_trio(players):
        return worth(players) + 3.0 * ({0, 1, 2} <= players)

    assert exact_values(with_a_trio, 4) == pytest.approx([3, 4, 4, 0])
    assert sampled_values(worth, 4) == pytest.approx([2, 3, 3, 0])
