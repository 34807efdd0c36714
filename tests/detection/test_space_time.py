import dask.array
import numpy as np
import pandas as pd
import pytest
import zarr

import distgw as dg
from distgw.detection.counts.table import fit_rates
from distgw.detection.scope import size_bonus
from tests import cases
from tests.detection.signals import N, assert_level, assert_uniform, noise, overlap, square

DAYS = pd.date_range("2024-03-01", periods=28)


def means(n_nodes, n_days):
    """Places that differ twentyfold along the nodes, and a season with weekends."""
    days = np.arange(n_days)
    return np.outer(np.geomspace(0.3, 6, n_nodes), np.exp(np.sin(days / 4)) * (1 + (days % 7 < 2)))


def event(days, nodes=None):
    return np.outer(
        np.isin(range(N), square(10, 5) if nodes is None else nodes), np.isin(range(28), days)
    )


def p_values(bases, draw, count=60, **options):
    random = np.random.default_rng(0)
    options |= {"window": 3, "n_draws": 47, "max_regions": 1}
    return np.array([dg.detect(bases, draw(random), **options).p_value for _ in range(count)])


LEVELS = means(32, 14)
GROWTH = 1 + np.outer(np.arange(32), np.arange(14)) / 100
QUIET = {
    "counts": (lambda random: random.poisson(3 * LEVELS), {}),
    "few counts": (lambda random: random.poisson(LEVELS / 10), {"population": 1, "ongoing": True}),
    "growth": (lambda random: random.poisson(LEVELS * GROWTH), {"population": GROWTH}),
    "overdispersed": (
        lambda random: random.negative_binomial(2, 1 / (1 + 5 * LEVELS)),
        {"population": 1},
    ),
    "binomial": (lambda random: random.binomial(20, LEVELS / (5 + LEVELS)), {"trials": 20}),
    "additive": (
        lambda random: 9 * np.log(LEVELS) + LEVELS[:, :1] * random.standard_t(3, (32, 14)),
        {},
    ),
    "multiplicative": (lambda random: LEVELS * random.lognormal(0, 0.2, (32, 14)), {}),
    "rain": (lambda random: random.exponential(LEVELS) * (random.random((32, 14)) < 0.5), {}),
}


@pytest.mark.parametrize("name", QUIET)
def test_ordinary_differences_raise_no_alarm(small, name):
    draw, options = QUIET[name]
    assert_level(p_values(small, draw, 40, **options))


@pytest.mark.parametrize(
    "options", [{}, {"null": "gaussian"}, {"sigma": 2}, {"population": 1}], ids=str
)
def test_uniform_p_values_with_gaps(small, options):
    def draw(random):
        table = (
            random.poisson(LEVELS) if "population" in options else random.normal(np.log(LEVELS), 2)
        )
        return np.where(noise(32, 14) > 1.2, np.nan, table)

    assert_uniform(p_values(small, draw, **options))


@pytest.mark.parametrize("ongoing", [False, True])
@pytest.mark.parametrize("alternative", ["two-sided", "less"])
def test_the_statistic_is_the_best_of_all_sets_and_intervals(small, ongoing, alternative):
    table = np.random.default_rng(3).poisson(LEVELS)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    rows, scores = np.vstack([basis.to_scipy().toarray() for basis in small]), []
    for inside in np.vstack([rows > 0, rows < 0]):
        share = expected[inside].sum() / table.sum()
        for length in (1, 2, 3) if 0 < share <= 0.5 else ():
            for start in range((14 - length) * ongoing, 15 - length):
                days = slice(start, start + length)
                count, mean = table[inside, days].sum(), expected[inside, days].sum()
                z = 3 * (count - mean) / (np.sqrt(count) + 2 * np.sqrt(mean))
                z /= np.sqrt((1 - share) * (1 - expected[:, days].sum() / table.sum()))
                bonus = size_bonus([inside.sum(), length], table.size).sum()
                scores.append((-z if alternative == "less" else abs(z)) + bonus)
    options = {"window": 3, "ongoing": ongoing, "alternative": alternative, "n_draws": 1}
    found = dg.detect(small, table, population=1, **options)
    assert found.statistic == pytest.approx(max(scores), rel=1e-4)


def test_the_fit_has_the_margins_of_the_cases():
    table = np.random.default_rng(0).poisson(LEVELS).astype(float)
    fitted = fit_rates(table, GROWTH)
    assert np.allclose(fitted.sum(axis=1), table.sum(axis=1), rtol=1e-3)
    assert np.allclose(fitted.sum(axis=0), table.sum(axis=0))
    assert np.linalg.matrix_rank(fitted / GROWTH) == 1


def test_an_outbreak_has_a_place_and_a_time(bases, tmp_path):
    table = np.random.default_rng(0).poisson(means(N, 28) * (1 + 2 * event(range(9, 13))))
    frame = pd.DataFrame(table, columns=DAYS)[::-1]
    dg.detect(bases, frame, population=1, window=7, n_draws=99, out=tmp_path / "found")
    found = dg.open(tmp_path / "found")
    region = found.regions.iloc[0]
    assert (region.start, region.end, region.sign) == (DAYS[9], DAYS[12], 1)
    assert overlap(region.nodes, square(10, 5)) > 0.8 and found.p_value < 1e-9
    assert region.observed == table[region.nodes, 9:13].sum()
    assert region.relative_risk == pytest.approx(3, rel=0.15)
    assert found.to_frame().query("region == 0").start.eq(DAYS[9]).all()
    colours = found.plot(frame).collections[1].get_array()
    assert np.allclose(colours, table[:, 9:13].mean(axis=1) - table.mean(axis=1))


@pytest.mark.parametrize("options", [{}, {"sigma": 1}], ids=str)
def test_only_an_event_that_reaches_the_last_day_is_ongoing(bases, options):
    table = (
        280
        + np.log(means(N, 28))
        + noise(N, 28)
        + 3 * event([4, 5])
        - 3 * event([26, 27], square(2, 5))
    )
    table[:, 15] = np.nan
    regions = dg.detect(bases, table, window=4, n_draws=199, level=0.01, **options).regions
    assert {(row.start, row.end, row.sign) for row in regions.itertuples()} == {
        (4, 5, 1),
        (26, 27, -1),
    }
    found = dg.detect(bases, table, window=4, ongoing=True, n_draws=199, level=0.01, **options)
    assert found.regions.end.tolist() == [27] and overlap(found.nodes, square(2, 5)) > 0.8


def test_a_baseline_may_vary_by_node_and_day(bases):
    baseline = pd.DataFrame(5.0 * event(range(9, 13)), columns=DAYS)
    table, options = baseline + noise(N, 28), {"window": 4, "n_draws": 99, "level": 0.02}
    assert dg.detect(bases, table, **options).detected
    assert not dg.detect(bases, table, baseline=baseline.iloc[::-1, ::-1], **options).detected


@pytest.mark.parametrize("name", cases.AWKWARD)
@pytest.mark.parametrize(
    "options", [{}, {"population": 1}, {"trials": 9}, {"null": "gaussian"}], ids=str
)
def test_flat_tables_on_awkward_graphs(name, options):
    bases = dg.tree_wavelets(cases.AWKWARD[name](), n_trees=2)
    for value in (0, 0.1 if "null" in options else 3):
        table = np.full((bases.n_nodes, 4), value)
        assert not dg.detect(bases, table, window=9, n_draws=16, **options).detected


def test_lazy_tables_on_a_cluster(client, bases, tmp_path):
    table = np.random.default_rng(0).poisson(means(N, 28) * (1 + 0.5 * event(range(9, 13))))
    options = {"population": np.ones(N), "window": 4, "n_draws": 64}
    fresh = dg.tree_wavelets(dg.generate.torus(24), n_trees=8)
    expected = dg.detect(bases, table, **options).to_frame()
    stored = zarr.create_array(tmp_path / "table.zarr", data=table, chunks=(100, 7))
    for lazy in (stored, dask.array.from_zarr(stored)):
        pd.testing.assert_frame_equal(
            dg.detect(fresh, lazy, client=client, **options).to_frame(), expected
        )
