import numpy as np
import pandas as pd
import pytest
from scipy import stats

import distgw as dg
from distgw.detection.counts import sampling
from distgw.detection.counts.count_test import CountTest
from distgw.detection.counts.shapes import shapes_of
from distgw.detection.scope import Scope
from tests import cases
from tests.detection.signals import N, assert_level, assert_uniform, overlap, square

POPULATION = np.random.default_rng(0).lognormal(5, 1, N).round() + 1


def outbreak(nodes, risk, rate=0.02):
    return np.random.default_rng(1).poisson(
        rate * POPULATION * np.where(np.isin(range(N), nodes), risk, 1)
    )


@pytest.fixture(scope="module")
def district():
    """Large enough to have balls and paths."""
    return dg.tree_wavelets(dg.generate.knn(80, k=4), n_trees=4)


@pytest.mark.parametrize(
    ("total", "alternative"), [(40, "greater"), (400, "two-sided"), (10**6, "less")]
)
def test_uniform_p_values_of_poisson_counts(district, total, alternative):
    sizes = POPULATION[:80] * (np.arange(80) % 9 > 0)
    signals = np.random.default_rng(0).multinomial(total, sizes / sizes.sum(), 300).T
    options = {"population": sizes, "alternative": alternative, "max_regions": 1}
    assert_uniform(dg.detect(district, signals, **options).p_value)


@pytest.mark.parametrize("trials", [np.ones(80, int), POPULATION[:80].astype(int)])
def test_uniform_p_values_of_binomial_counts(district, trials):
    signals = np.random.default_rng(0).multivariate_hypergeometric(trials, trials.sum() // 3, 300).T
    assert_uniform(dg.detect(district, signals, trials=trials, max_regions=1).p_value)


@pytest.mark.parametrize("shape", [3, 1e9], ids=["overdispersed", "Poisson"])
def test_counts_with_a_baseline_hold_the_level(district, shape):
    means, random = (
        30 * district.store.read("coordinates", 0, "points")[:, 0] ** 2,
        np.random.default_rng(0),
    )
    signals = random.poisson(means[:, None] * random.gamma(shape, 1 / shape, (80, 150)))
    assert_level(dg.detect(district, signals, baseline=means, n_draws=192, max_regions=1).p_value)
    robust = dg.detect(district, signals, population=means, null="permutation", max_regions=1)
    assert_level(robust.p_value)


def test_a_baseline_with_its_root_as_sigma_describes_counts(bases):
    counts, means = outbreak(square(3, 5), 2), 0.02 * POPULATION
    expected = dg.detect(bases, counts, population=means)
    assert (
        dg.detect(bases, counts, baseline=means, sigma=np.sqrt(means)).p_value == expected.p_value
    )
    asked = dg.detect(bases, counts, baseline=means, sigma=np.sqrt(means), null="gaussian")
    assert (expected.summary["null"], asked.summary["null"]) == ("poisson", "gaussian")


@pytest.mark.parametrize("total", [5, 1000, 10**5])
def test_the_sampler_is_multinomial(total):
    shares = np.array([0.9, 0.0, 0.0995, 0.0004, 0.0001] + [0] * 195)
    drawn = sampling.multinomial(total, shares, 5000, np.random.default_rng(0)).astype(float)
    assert (drawn.sum(axis=0) == total).all() and not drawn[1].any()
    errors = (drawn.mean(axis=1) - total * shares) / np.sqrt((total * shares + 1e-9) / 5000)
    assert np.abs(errors).max() < 4
    assert drawn[2].var() == pytest.approx(total * 0.0995 * 0.9005, rel=0.08)


def test_the_sum_over_paths_equals_their_enumeration(district):
    shapes = shapes_of(np.column_stack([basis.parent for basis in district]))
    ratios, sweep = np.random.default_rng(0).lognormal(size=(80, 1)).astype("f"), shapes.sweeps[0]
    nearer = {node: sweep.nearer.row(place) for place, node in enumerate(sweep.order)}

    def paths(path, chance):
        options = nearer[path[-1]]
        yield path, chance / (4 if len(options) else 1)
        for other in options:
            yield from paths([*path, other], chance * 0.75 / len(options))

    terms = [chance * ratios[path].prod() for node in nearer for path, chance in paths([node], 1)]
    found = shapes._replace(sweeps=[sweep]).mean_over_paths(4, ratios)
    assert found[0] == pytest.approx(sum(terms) / 80, rel=1e-4)


@pytest.mark.parametrize("is_binomial", [False, True])
def test_the_mean_likelihood_ratio_bounds_the_p_value(district, is_binomial):
    test = CountTest(
        Scope(list(district), "scan", "two-sided", 0),
        POPULATION[:80] // 10,
        POPULATION[:80],
        is_binomial,
    )
    draws = np.concatenate([test.draw(np.random.default_rng(seed)) for seed in range(100)])
    assert all(np.mean(draws >= value) <= test.tail(value) for value in (0.5, 2, 4))


def test_a_region_has_kulldorffs_figures(bases):
    counts = outbreak(square(3, 5), 3)
    region = dg.detect(bases, counts, population=POPULATION).regions.iloc[0]
    inside, total = np.isin(range(N), region.nodes), counts.sum()
    observed, expected = counts[inside].sum(), total * POPULATION[inside].sum() / POPULATION.sum()
    assert overlap(region.nodes, square(3, 5)) > 0.75 and region.p_value < 1e-9
    assert (region.observed, region.expected) == pytest.approx((observed, expected))
    rest = (total - observed) / (total - expected)
    assert region.relative_risk == pytest.approx(observed / expected / rest)
    ratio = observed * np.log(observed / expected) + (total - observed) * np.log(rest)
    assert region.z_value == pytest.approx(np.sqrt(2 * ratio))


def test_a_binomial_region_has_the_g_statistic(bases):
    chances = np.where(np.isin(range(N), square(3, 5)), 0.4, 0.6)
    counts = np.random.default_rng(0).binomial(POPULATION.astype(int), chances)
    region = dg.detect(bases, counts, trials=POPULATION).regions.iloc[0]
    inside = np.isin(range(N), region.nodes)
    table = [[c[side].sum() for c in (counts, POPULATION - counts)] for side in (inside, ~inside)]
    g = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert (
        region.z_value == pytest.approx(-np.sqrt(g)) and overlap(region.nodes, square(3, 5)) > 0.9
    )


def test_a_deficit_is_not_an_excess_elsewhere(bases):
    counts = outbreak(square(3, 7), 0.2, rate=0.2)
    assert dg.detect(bases, counts, population=POPULATION).regions.sign.tolist() == [-1]
    assert not dg.detect(bases, counts, population=POPULATION, alternative="greater").detected


def test_a_thin_cluster_stays_thin(bases):
    road = np.arange(5, 20) + 240
    counts = np.random.default_rng(0).poisson(np.where(np.isin(range(N), road), 22, 10))
    assert overlap(dg.detect(bases, counts, population=1).nodes, road) > 0.6


def test_gaps_and_empty_nodes_take_no_part(bases):
    counts, sizes = outbreak(square(3, 5), 3).astype(float), POPULATION.copy()
    counts[square(4, 2)] = np.nan
    with_gaps = dg.detect(bases, counts, population=sizes)
    sizes[square(4, 2)] = [0, 0, np.nan, 0]
    emptied = dg.detect(bases, np.nan_to_num(counts), population=sizes)
    pd.testing.assert_frame_equal(with_gaps.regions, emptied.regions)
    assert emptied.detected and not np.isin(square(4, 2), emptied.nodes).any()
    assert dg.detect(bases, np.zeros(N), population=sizes).p_value == 1


@pytest.mark.parametrize("name", cases.AWKWARD)
def test_awkward_graphs(name):
    graph = cases.AWKWARD[name]()
    counts = np.r_[np.full(graph.n_nodes - 1, 5), 90]
    for bases in (dg.tree_wavelets(graph, n_trees=2), dg.dendrogram_wavelets(graph, n_trees=2)):
        for sizes in ({"population": 1}, {"trials": 100}):
            found = dg.detect(bases, counts, n_draws=64, **sizes)
            assert found.nodes.tolist() == graph.nodes[1:][-1:].tolist()


def test_leukemia_in_new_york(data):
    tracts = pd.read_csv(data / "ny-leukemia/tracts.csv", index_col="node")
    found = dg.detect(data / "ny-leukemia/edges.csv", tracts.Cases, population=tracts.POP8)
    regions = found.regions.query("sign > 0 and p_value < 0.01")
    in_broome = [(tracts.AREAKEY[nodes] // 10**6 == 36007).sum() for nodes in regions.nodes]
    assert max(in_broome) >= 10


def test_infant_deaths_in_north_carolina(data):
    counties = pd.read_csv(data / "nc-sids/counties.csv", index_col="FIPSNO")
    deaths, births = counties.SID74 + counties.SID79, counties.BIR74 + counties.BIR79
    found = dg.detect(data / "nc-sids/edges.csv", deaths, trials=births)
    names = set(counties.NAME[found.regions.query("sign > 0 and p_value < 0.01").nodes.explode()])
    assert {
        "Columbus",
        "Hoke",
        "Robeson",
        "Scotland",
        "Halifax",
        "Hertford",
        "Northampton",
    } <= names
