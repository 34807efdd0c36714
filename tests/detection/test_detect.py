import itertools
import json

import dask
import dask.array
import numpy as np
import pandas as pd
import pytest
import zarr
from scipy import stats
from typer.testing import CliRunner

import distgw as dg
from distgw.cli.main import app
from distgw.core.errors import InputError
from distgw.detection import null_distribution
from distgw.detection.ranks import permutations
from distgw.detection.scope import size_bonus
from distgw.detection.tails import permutation_tail
from tests import cases
from tests.detection.signals import (
    SIDE,
    N,
    assert_level,
    assert_uniform,
    noise,
    overlap,
    shifted,
    square,
)


@pytest.mark.parametrize(
    "options",
    [
        {"null": "gaussian"},
        {"null": "gaussian", "baseline": 280},
        {"sigma": 7},
        {"baseline": 280, "sigma": 7},
        {"sigma": 7, "alternative": "greater"},
        {"null": "gaussian", "alternative": "less"},
        {"null": "gaussian", "method": "wavelet"},
        {"method": "wavelet", "baseline": 280, "sigma": 7},
        {"method": "max"},
        {"method": "max", "baseline": 280, "sigma": 7, "alternative": "less"},
        {"method": "mean", "baseline": 280},
        {"method": "mean", "baseline": 280, "sigma": 7},
    ],
    ids=str,
)
def test_uniform_p_values_at_32_nodes(small, options):
    assert_uniform(
        dg.detect(
            small, 280 + 7 * noise(32, 1000, seed=1), max_regions=1, n_draws=8192, **options
        ).p_value
    )


def test_uniform_p_values_on_a_larger_graph(bases):
    assert_uniform(dg.detect(bases, 280 + 1e-3 * noise(N, 1000)).p_value)
    assert_uniform(
        dg.detect(bases[0], noise(N, 1000), method="wavelet", sigma=1, baseline=0).p_value
    )


@pytest.mark.parametrize("own_gaps", [False, True])
def test_uniform_p_values_with_gaps_and_unequal_noise(small, own_gaps):
    sigma = np.geomspace(0.1, 10, 32)
    signals = 280 + sigma[:, None] * noise(32, 1000)
    gaps = noise(32, 1000 if own_gaps else 1, seed=1) > 0.5
    assert_uniform(dg.detect(small, np.where(gaps, np.nan, signals), sigma=sigma).p_value)


NOISES = {
    "t": lambda random, shape: random.standard_t(3, shape),
    "log-normal": lambda random, shape: random.lognormal(0, 2, shape),
    "Poisson": lambda random, shape: random.poisson(1, shape),
    "rare ones": lambda random, shape: random.random(shape) < 0.05,
    "gaps": lambda random, shape: np.where(
        random.random(shape) < 0.3, np.nan, random.exponential(1, shape)
    ),
}


@pytest.mark.parametrize("law", NOISES)
def test_the_default_holds_its_level_in_any_noise(bases, law):
    signals = NOISES[law](np.random.default_rng(0), (N, 250))
    assert_level(dg.detect(bases, signals, n_draws=192, max_regions=1).p_value)


@pytest.mark.parametrize("options", [{}, {"alternative": "less"}, {"method": "wavelet"}], ids=str)
def test_ranks_hold_the_level_at_32_nodes(small, options):
    assert_level(dg.detect(small, noise(32, 600), max_regions=1, **options).p_value)


def test_ranks_find_a_region_where_the_gaussian_null_fails(bases):
    heavy = np.random.default_rng(0).standard_cauchy((N, 20))
    assert dg.detect(bases, heavy, null="gaussian", max_regions=1).detected.mean() > 0.9
    found = dg.detect(bases, heavy[:, 2] + 6 * np.isin(range(N), square(3, 7)))
    assert found.p_value < 0.001 and overlap(found.nodes, square(3, 7)) > 0.6


def test_noise_may_grow_with_a_smooth_baseline(bases):
    baseline = np.geomspace(1, 100, N)
    signals = baseline[:, None] * np.random.default_rng(0).gamma(4, 1 / 4, (N, 200))
    assert_level(dg.detect(bases, signals, baseline=baseline, max_regions=1).p_value)


def test_rotations_are_permutations():
    dealt = permutations(np.arange(3000), 64, np.random.default_rng(0))
    assert (np.sort(dealt, axis=0) == np.arange(3000)[:, None]).all()
    assert np.abs(np.corrcoef(dealt.T) - np.eye(64)).max() < 0.08


@pytest.mark.parametrize("pool", [noise(16), np.arange(16) < 3, np.arange(16.0) ** 4])
def test_the_permutation_bound_lies_above_the_exact_tail(pool):
    pool, sizes = (pool - pool.mean()) / pool.std(ddof=1), np.array([1, 2, 4, 8])
    for z_value in (1.5, 2.2, 3):
        bounds = permutation_tail(pool, np.full(4, z_value), sizes)
        for size, bound in zip(sizes, bounds, strict=True):
            sums = np.sum(list(itertools.combinations(pool, size)), axis=1)
            assert np.mean(sums >= z_value * np.sqrt(size * (1 - size / 16))) <= bound
    assert bounds.max() < 0.5


@pytest.mark.parametrize("baseline", [None, 0.5])
@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_the_scan_is_the_best_weighted_contrast(small, baseline, alternative):
    sigma, signal = np.linspace(1, 2, 32), noise(32)
    signal[[3, 7]] = np.nan
    weight, values = ~np.isnan(signal) / sigma**2, np.nan_to_num(signal)
    rows = np.vstack([basis.to_scipy().toarray() for basis in small])
    scores = []
    for inside in np.vstack([rows > 0, rows < 0]):
        mass, rest = weight[inside].sum(), weight[~inside].sum()
        if mass == 0 or (baseline is None and mass > rest):
            continue
        mean = weight[inside] @ values[inside] / mass
        if baseline is None:
            z = (mean - weight[~inside] @ values[~inside] / rest) / np.sqrt(1 / mass + 1 / rest)
        else:
            z = (mean - baseline) * np.sqrt(mass)
        z = {"two-sided": abs(z), "greater": z, "less": -z}[alternative]
        scores.append(z + size_bonus(inside.sum(), 32))
    found = dg.detect(small, signal, sigma=sigma, baseline=baseline, alternative=alternative)
    assert found.statistic == pytest.approx(max(scores))


def test_the_papers_statistic_and_its_exact_p_value(bases):
    signal = shifted(square(2, 6), 3)
    found = dg.detect(bases[3], 2 * signal, method="wavelet", sigma=2, baseline=0)
    greatest = np.abs(bases[3].to_scipy() @ signal).max()
    assert found.statistic == pytest.approx(greatest, rel=1e-12)
    assert found.p_value == pytest.approx(2 * N * stats.norm.sf(greatest), rel=1e-6, abs=0)
    assert overlap(found.nodes, square(2, 6)) > 0.8


@pytest.mark.parametrize("options", [{}, {"sigma": 1}, {"method": "wavelet"}], ids=str)
def test_the_bound_past_the_draws_lies_above_the_true_tail(small, options):
    signals = noise(32, 200) + 2.0 * np.isin(range(32), small[0].hierarchy.order[:4])[:, None]
    options = options | {"null": "gaussian"}
    bounded = dg.detect(small, signals, n_draws=1, level=1e-9, **options).p_value
    simulated = dg.detect(small, signals, n_draws=50_000, level=1e-9, **options).p_value
    compared = (bounded < 0.5) & (simulated > 1e-3)
    assert compared.sum() > 10 and (bounded[compared] > 0.7 * simulated[compared]).all()


@pytest.mark.parametrize(("null", "most"), [("gaussian", 1e-9), ("permutation", 1e-6)])
def test_small_p_values_tell_strong_signals_apart(bases, null, most):
    signals = np.column_stack([shifted(square(2, 9), shift) for shift in (2, 3, 4)])
    found = dg.detect(bases, signals, null=null, level=1e-6)
    assert most > found.p_value[0] > found.p_value[1] > found.p_value[2] > 0


def test_separate_regions(bases):
    signal = 280 + shifted(square(2, 6), 5) - 4 * np.isin(range(N), square(14, 5))
    signal[square(4, 1)] = np.nan
    regions = dg.detect(bases, signal).regions
    assert regions.sign.tolist() == np.sign(regions.z_value).tolist() == [1, -1]
    assert overlap(regions.nodes[0], square(2, 6)) > 0.9 < overlap(regions.nodes[1], square(14, 5))
    rows = dg.detect(bases, signal).to_frame().groupby(["region", "sign"]).node.agg(list)
    assert rows.to_dict() == {(0, 1): regions.nodes[0], (1, -1): regions.nodes[1]}
    assert len(dg.detect(bases, signal, max_regions=1).regions) == 1


@pytest.mark.parametrize("baseline", [None, 0])
def test_a_one_sided_test_ignores_the_other_side(bases, baseline):
    rise = shifted(square(2, 8), 5)
    found = dg.detect(bases, rise, alternative="less", baseline=baseline)
    assert not found.detected and not len(found.nodes)
    both = rise - 4 * np.isin(range(N), square(14, 5))
    found = dg.detect(bases, both, alternative="less", baseline=baseline)
    assert overlap(found.nodes, square(14, 5)) > 0.9


def test_one_region_is_seldom_reported_as_several(bases):
    signals = np.column_stack([shifted(square(5, 7), 3, seed) for seed in range(60)])
    assert (dg.detect(bases, signals).signals.n_regions == 1).mean() > 0.85


def test_the_table_keeps_quiet_signals(bases, tmp_path):
    found = dg.detect(bases, pd.DataFrame({"calm": noise(N), "event": shifted(square(2, 4), 9)}))
    dg.export(found, tmp_path / "alarms.csv")
    calm, *event = pd.read_csv(tmp_path / "alarms.csv").itertuples()
    assert (calm.signal, calm.detected) == ("calm", False) and np.isnan(calm.node)
    assert [row.node for row in event] == square(2, 4).tolist()


def test_signals_without_noise(bases):
    assert dg.detect(bases, np.full(N, 280.1)).p_value == 1
    varied = 280 + noise(N)
    assert dg.detect(bases, varied + 0.1, baseline=varied + 0.05 + 0.05).p_value == 1
    found = dg.detect(bases, 280 + 0.1 * np.isin(range(N), square(3, 5)))
    assert found.nodes.tolist() == square(3, 5).tolist()


@pytest.mark.parametrize("name", cases.AWKWARD)
@pytest.mark.parametrize("options", [{}, {"method": "wavelet"}, {"null": "gaussian"}], ids=str)
def test_awkward_graphs(name, options):
    graph = cases.AWKWARD[name]()
    bases = dg.tree_wavelets(graph, n_trees=2)
    signal = pd.Series(noise(graph.n_nodes), graph.nodes)
    assert 0 < dg.detect(bases, signal[::-1], n_draws=200, **options).p_value <= 1
    if "null" not in options:
        signal.iloc[-1] = 100
        found = dg.detect(bases, signal[::-1], sigma=1, baseline=0, n_draws=200, **options)
        assert found.nodes.tolist() == [graph.nodes[-1]]


def test_other_bases(bases):
    graph, signal = dg.generate.torus(SIDE), 280 + shifted(square(2, 6), 3)
    factorization = dg.mmf(graph, core_size=10)
    for source in (factorization, [factorization, bases], dg.dendrogram_wavelets(graph)):
        found = dg.detect(source, signal, n_draws=200)
        assert found.detected and overlap(found.nodes, square(2, 6)) > 0.3
    assert_uniform(dg.detect(factorization, 280 + noise(N, 300)).p_value)
    with pytest.raises(InputError, match="method='wavelet'"):
        dg.detect(factorization, signal, method="scan")


def test_a_graph_stands_for_its_default_bases():
    graph, signal = dg.generate.torus(SIDE), shifted(square(2, 6), 2)
    bases = dg.tree_wavelets(graph)
    assert dg.detect(graph, signal).p_value == dg.detect(bases, signal).p_value
    assert np.array_equal(dg.denoise(graph.to_scipy(), signal), dg.denoise(bases, signal))


def test_a_complex_signal_is_refused(small):
    with pytest.raises(InputError, match="complex"):
        dg.detect(small, noise(32) * 1j)


def test_the_null_is_drawn_once(small, monkeypatch):
    first = dg.detect(small, noise(32))
    monkeypatch.delattr(null_distribution, "draw_batch")
    assert dg.detect(small, 5 + 3 * noise(32), level=0.01).p_value == first.p_value


def test_only_a_signal_near_the_level_takes_all_the_draws(monkeypatch):
    bases, drawn, draw = (
        dg.tree_wavelets(dg.generate.torus(SIDE), n_trees=8),
        [],
        null_distribution.draw_batch,
    )
    monkeypatch.setattr(
        null_distribution, "draw_batch", lambda *args: drawn.append(1) or draw(*args)
    )
    signals = np.column_stack([shifted(square(2, 6), shift) for shift in np.linspace(0, 3.5, 70)])
    dg.detect(bases, signals[:, [0, -1]], max_regions=1)
    assert 64 * len(drawn) == 1024
    staged = dg.detect(bases, signals, max_regions=1).p_value
    assert 64 * len(drawn) == 8192
    assert staged.tolist() == [dg.detect(bases, y, max_regions=1).p_value for y in signals.T]
    whole = dg.detect(bases, signals, n_draws=8192, max_regions=1).p_value
    assert (whole < 0.06).sum() > 5 and np.array_equal(staged[whole < 0.06], whole[whole < 0.06])
    assert np.abs(staged - whole).max() < 0.05


def test_lazy_matrices_on_a_cluster(client, tmp_path):
    def new_bases(**options):
        return dg.tree_wavelets(dg.generate.torus(SIDE), n_trees=4, **options)

    signals = np.column_stack(
        [shifted(square(2, 5), 2 * (seed % 9 == 0), seed) for seed in range(70)]
    )
    with dask.config.set(num_workers=1):
        expected = dg.detect(new_bases(), signals).to_frame()
    bases, stored = new_bases(out=tmp_path / "bases.zarr"), tmp_path / "signals.zarr"
    zarr.create_array(stored, data=signals, chunks=(100, 16))
    for name, lazy in {"zarr": zarr.open(stored), "dask": dask.array.from_zarr(stored)}.items():
        with dask.config.set({"distgw.scratch": str(tmp_path / "scratch")}):
            dg.detect(bases, lazy, out=tmp_path / name, client=client)
        pd.testing.assert_frame_equal(dg.open(tmp_path / name).to_frame(), expected)
    assert len(list((tmp_path / "scratch").glob("nulldraws-*"))) == 2  # First draws, and the rest.
    persisted = client.persist(dask.array.from_zarr(stored))
    with client.as_current():
        pd.testing.assert_frame_equal(dg.detect(bases, persisted).to_frame(), expected)
    zarr.open(stored)[0, 0] = 9
    with pytest.raises(dg.DistgwError, match="overwrite"):
        dg.detect(bases, zarr.open(stored), out=tmp_path / "zarr")


@pytest.mark.parametrize(
    ("signal", "options", "message"),
    [
        (np.ones(31), {}, "each of the 32 nodes"),
        (np.full(32, np.nan), {}, "no readings"),
        (np.r_[np.inf, np.ones(31)], {}, "infinite at the nodes 0"),
        (np.ones(32), {"sigma": 0}, "sigma must be"),
        (np.ones(32), {"sigma": np.r_[np.ones(31), -1]}, "is not at 31"),
        (np.ones(32), {"level": 5}, "level must be"),
        (np.ones(32), {"method": "mean"}, "give baseline="),
        (np.ones(32), {"method": "wavelet", "alternative": "less"}, "both signs"),
        (np.ones(32), {"method": "wavelet", "level": 1e-5}, "cannot reach"),
        (np.ones(32), {"population": 1, "trials": 1}, "Leave out trials="),
        (np.ones(32), {"population": 1, "sigma": 1}, "Leave out sigma="),
        (np.ones(32), {"population": 1, "null": "gaussian"}, "not Gaussian"),
        (np.ones(32), {"population": 1, "method": "max"}, "are scanned"),
        (np.ones(32), {"population": np.arange(32)}, "no population= to arise in at the nodes 0"),
        (np.ones(32), {"population": -np.ones(32)}, "at least 0"),
        (np.ones(32), {"population": np.ones((32, 2))}, "one for each node"),
        (np.full(32, 1e-4), {"population": 1}, "not rates"),
        (-np.ones(32), {"population": 1}, "are negative"),
        (np.arange(32), {"trials": 30}, "exceed trials= at the nodes 31"),
        (np.ones(32), {"trials": np.full(32, 2.5)}, "whole number"),
        (np.ones(32), {"window": 3}, "several times"),
        (np.ones(32), {"ongoing": True}, "needs a window="),
        (np.ones((32, 9)), {"window": 3, "baseline": np.ones((32, 8))}, "each of the 9 days"),
    ],
)
def test_refusals(small, signal, options, message):
    with pytest.raises(InputError, match=message):
        dg.detect(small, signal, **options)


@pytest.mark.parametrize("null", [None, "gaussian"])
def test_power_is_what_detect_achieves(bases, null):
    region = square(3, 5)
    found = dg.detection_power(bases, region, null=null)
    signals = noise(N, 500) + found.strength / 5 * np.isin(range(N), region)[:, None]
    p_values = dg.detect(bases, signals, null=null, level=1e-99, n_draws=4096).p_value
    assert np.mean(p_values <= 0.05) == pytest.approx(0.8, abs=0.06)
    paper = dg.detection_power(bases[0], region, method="wavelet", known=True)
    assert found.strength < 0.75 * paper.strength and paper.at(paper.bound) >= 0.95


def test_power_of_the_mean_has_a_closed_form(bases):
    found = dg.detection_power(bases, square(0, 12), method="mean", known=True, n_trials=2000)
    exact = 2 * (stats.norm.isf(0.025) + stats.norm.ppf(0.8))
    assert abs(found.strength - exact) < 3 * found.stderr < 0.4
    assert dg.detection_power(bases, range(N), n_trials=64).strength == np.inf


def test_plots(bases):
    signal = shifted(square(2, 6), 4)
    found = dg.detect(bases, signal)
    rings = found.plot(signal).collections[-1].get_offsets()
    assert np.array_equal(rings, np.column_stack(np.divmod(found.nodes, SIDE)))
    both = signal - 5 * np.isin(range(N), square(14, 5))
    ax = dg.detect(bases, both).plot(280 + both)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["high", "low"]
    assert ax.collections[1].norm(280) == pytest.approx(0.5, abs=0.02)
    assert np.array_equal(bases[0].plot(5).collections[-1].get_array(), bases[0].wavelet(5))
    assert np.array_equal(bases.plot(signal).collections[-1].get_array(), signal)
    assert (
        dg.detection_power(bases, [1], known=True, n_trials=64).plot().lines[0].get_ydata()[-1] == 1
    )
    with pytest.raises(InputError, match="coordinates="):
        dg.tree_wavelets(cases.path(3))[0].plot()


JOB = """
out = "results"
graphs = { grid = { source = "edges.csv" } }

[steps]
bases = { call = "tree_wavelets", n_trees = 4 }
rates = { call = "detect", bases = "@bases", signal = "cases.csv", population = "people.csv" }
daily = { call = "detect", bases = "@bases", signal = "days.csv", window = 2, ongoing = true }
clean = { call = "denoise", bases = "@bases", signal = "cases.csv" }
"""


def test_steps_of_a_job_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = np.random.default_rng(0).poisson(5, (N, 6))
    table[square(2, 5), -1] *= 3
    pd.DataFrame(table).add_prefix("day ").to_csv("days.csv", index_label="node")
    pd.Series(table[:, -1], name="cases").to_csv("cases.csv", index_label="node")
    pd.Series(np.full(N, 50), name="people").to_csv("people.csv", index_label="node")
    dg.export(dg.generate.torus(SIDE), "edges.csv")
    (tmp_path / "job.toml").write_text(JOB)
    dg.jobs.run(dg.jobs.load("job.toml"))
    for step in ("rates", "daily"):
        assert overlap(dg.open(f"results/grid/{step}.zarr").nodes, square(2, 5)) > 0.7
    assert dg.open("results/grid/clean.zarr").to_frame().cases.median() == pytest.approx(5, abs=0.3)


def test_commands(tmp_path, monkeypatch):
    def run(line):
        result = CliRunner().invoke(app, [*line.split(), "--json"], catch_exceptions=False)
        return json.loads(result.stdout or "null")

    monkeypatch.chdir(tmp_path)
    readings = pd.DataFrame({"calm": noise(N), "event": shifted(square(2, 6), 4)})
    readings[::-1].to_csv("readings.csv", index_label="node")
    (tmp_path / "region.txt").write_text("0 1 2 3")
    run(f"generate torus --side {SIDE} -o graph.zarr")
    assert run("wavelets graph.zarr --n-trees 4 -o bases.zarr")["n_trees"] == 4
    calm, event = run("detect bases.zarr --signal readings.csv --sigma 1")
    assert (calm["signal"], calm["detected"], event["detected"]) == ("calm", False, True)
    assert overlap(event["nodes"], square(2, 6)) > 0.9
    assert 4 < run("power bases.zarr --region region.txt --known --n-trials 64")["strength"] < 9
    (1 + 9 * (readings.event > 2)).to_csv("cases.csv", index_label="node")
    cluster, *_ = run("detect bases.zarr --signal cases.csv --population 1")
    assert cluster["relative_risk"] > 5 and overlap(cluster["nodes"], square(2, 6)) > 0.8
    assert run("detect bases.zarr --signal cases.csv --trials 10")[0]["detected"]
    days = pd.DataFrame(noise(N, 6), columns=list("abcdef"))
    days.assign(f=readings.event).to_csv("days.csv", index_label="node")
    event, *_ = run("detect bases.zarr --signal days.csv --window 2 --ongoing")
    assert (event["start"], event["end"], event["sign"]) == ("f", "f", 1)
    run("denoise graph.zarr --signal readings.csv -o clean.csv")
    assert pd.read_csv("clean.csv").calm.std() < 0.2
    assert run("compress bases.zarr --signal readings.csv -o kept.csv")["error"] < 1
    for model in ("knn --k 3", "epsilon", "hierarchical --branching 2 --branching 3"):
        assert run(f"generate {model} --n-nodes 300")["n_nodes"] == 300
