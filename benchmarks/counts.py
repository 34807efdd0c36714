"""Scans of counts, in space and in time: their power beside circles, their level, their cost."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components, dijkstra

import distgw as dg
from benchmarks.circular_scan import CircularScan
from benchmarks.detection import balls
from benchmarks.harness import data, load, table, timed

N_CASES = 6000
CLUSTERS = [("circle", 2), ("circle", 10), ("circle", 50), ("path", 10), ("path", 30)]


def counties():
    """The largest component of the US counties, and their points on a rough map."""
    graph = load("us-counties/edges.csv")
    component = connected_components(graph.to_scipy())[1]
    kept = component == np.bincount(component).argmax()
    places = pd.read_csv(data("us-counties/coords.csv"), index_col="node").loc[graph.nodes[kept]]
    points = places.to_numpy() * [np.cos(np.radians(places.lat.mean())), 1]
    return dg.as_graph(graph.to_scipy()[kept][:, kept]), points


def shortest_path(adjacency, size, random):
    while True:
        start = random.integers(adjacency.shape[0])
        hops, before = dijkstra(adjacency, indices=start, unweighted=True, return_predecessors=True)
        if (hops == size - 1).any():
            path = [random.choice(np.flatnonzero(hops == size - 1))]
            while path[-1] != start:
                path.append(before[path[-1]])
            return path


def outbreak(population, nodes, random):
    """Cases with an excess of 6 standard deviations on these nodes."""
    means = N_CASES * population / population.sum()
    means[nodes] *= 1 + 6 / np.sqrt(means[nodes].sum())
    return random.multinomial(N_CASES, means / means.sum())


@table
def power(n_trials=250, seeds=(1, 2, 3, 4)):
    """The power at level 0.05 on the counties, with 6,000 cases and log-normal populations.

    Each seed has its own populations and trees. Both scans see the same signals. Ours is two-sided,
    and the circles look only for an excess.
    """
    powers = np.mean([powers_for(seed, n_trials) for seed in seeds], axis=0)
    for (shape, size), (ours, theirs) in zip(CLUSTERS, powers, strict=True):
        yield {
            "cluster": f"{shape} of {size}",
            "distgw": ours,
            "circles": theirs,
            "difference": ours - theirs,
            "target": -0.03 if shape == "circle" else 0.15,
        }


def powers_for(seed, n_trials):
    (graph, points), random = counties(), np.random.default_rng(seed)
    bases, adjacency = dg.tree_wavelets(graph, random_seed=seed), graph.to_scipy()
    population = random.lognormal(size=graph.n_nodes)
    circles = CircularScan(points, population)
    critical = np.quantile(circles.null(N_CASES, 6 * n_trials, seed), 0.95)
    shapes = {
        "circle": lambda size: circles.nearest[random.integers(graph.n_nodes), :size],
        "path": lambda size: shortest_path(adjacency, size, random),
    }
    # At this level no time goes into outlining regions.
    options = {"population": population, "n_draws": 16 * n_trials, "level": 1e-100}
    powers = []
    for shape, size in CLUSTERS:
        signals = [outbreak(population, shapes[shape](size), random) for _ in range(n_trials)]
        ours = dg.detect(bases, np.column_stack(signals), **options).p_value <= 0.05
        powers.append([ours.mean(), np.mean([circles.ratios(y).max() > critical for y in signals])])
    return powers


@table
def false_alarms(n_signals=2000):
    """The share of alarms at level 0.05, on 300 nodes whose populations grow across the graph."""
    graph, random = dg.generate.knn(300), np.random.default_rng(0)
    bases, options = dg.tree_wavelets(graph), {"max_regions": 1}
    sizes = np.ceil(random.lognormal(4 + 3 * graph.coordinates[:, 0], 1)).astype(int)
    shares, shape = sizes / sizes.sum(), (len(sizes), n_signals)
    means = 1000 * shares
    clumped = random.poisson(means[:, None] * random.gamma(3, 1 / 3, shape))
    cases = {
        "30 cases": (random.multinomial(30, shares, n_signals).T, {"population": sizes}),
        "100,000 cases": (random.multinomial(10**5, shares, n_signals).T, {"population": sizes}),
        "binomial": (
            random.multivariate_hypergeometric(sizes, sizes.sum() // 3, n_signals).T,
            {"trials": sizes},
        ),
        "baseline": (random.multinomial(1000, shares, n_signals).T, {"baseline": means}),
        "overdispersed, baseline": (clumped, {"baseline": means}),
        "overdispersed, permuted": (clumped, {"population": sizes, "null": "permutation"}),
    }
    for name, (signals, given) in cases.items():
        share = dg.detect(bases, signals, **given, **options).detected.mean()
        yield {"counts": name, "alarms": share, "target": 0.07}


def daily_means(places, n_days):
    """Each place's mean, times a season and a weekly pattern."""
    days = np.arange(n_days)
    return np.outer(places, np.exp(np.sin(10 * days / n_days)) * (1 - 0.4 * (days % 7 > 4)))


@table
def false_alarms_in_time(n_tables=600):
    """The share of alarms at level 0.05 in tables of 150 nodes by 40 days, with a window of 5."""
    graph, random = dg.generate.knn(150), np.random.default_rng(0)
    bases = dg.tree_wavelets(graph, n_trees=4)
    means = daily_means(np.exp(3 * graph.coordinates[:, 0] - 1.5), 40)
    tables = {
        "Poisson counts": lambda: random.poisson(means),
        "rare cases": lambda: random.poisson(means / 30),
        "overdispersed counts": lambda: random.negative_binomial(3, 1 / (1 + means)),
        "levels add, t noise": lambda: np.log(means) + random.standard_t(2, means.shape) / 9,
        "levels multiply": lambda: means * random.lognormal(0, 0.3, means.shape),
        "rainfall": lambda: (
            random.exponential(means) * (random.exponential(3, means.shape) < means)
        ),
    }
    for name, draw in tables.items():
        options = {"window": 5, "n_draws": 79, "max_regions": 1}
        seeds = range(n_tables)  # With one seed, tables of ranks would share one small null.
        alarms = [dg.detect(bases, draw(), random_seed=seed, **options).detected for seed in seeds]
        yield {"table": name, "alarms": np.mean(alarms), "target": 0.07}


@table
def speed(n_draws=999):
    """A Poisson scan of the counties with 999 draws, against the circular scan."""
    (graph, points), random = counties(), np.random.default_rng(0)
    population = random.lognormal(size=graph.n_nodes)
    cases, bases = (
        random.multinomial(N_CASES, population / population.sum()),
        dg.tree_wavelets(graph),
    )
    dg.detect(dg.generate.torus(10), cases[:100], population=1)
    options = {"population": population, "n_draws": n_draws}
    ours = timed(lambda: dg.detect(bases, cases, **options))[1]
    theirs = timed(lambda: list(CircularScan(points, population).clusters(cases, 0.05, n_draws)))[1]
    yield {"distgw (s)": ours, "circles (s)": theirs, "ratio": theirs / ours, "target": 10}


@table
def cost(n_days=365, large="LFR-1M"):
    """Seconds for one call with 32 trees, null included. The target is for two threads.

    "All draws" is the cost of a signal near the level, and the others stop after the first draws.
    """
    random = np.random.default_rng(0)
    for counts in (random.poisson(2, 100), random.poisson(2, (100, 9))):
        dg.detect(
            dg.generate.torus(10), counts, population=1, window=3 if counts.ndim > 1 else None
        )
    for name, graph in (("counties", counties()[0]), (large, load(large))):
        bases, population = dg.tree_wavelets(graph), random.lognormal(size=graph.n_nodes)
        means = daily_means(population, n_days) if name == "counties" else population[:, None]
        risks = np.ones(means.shape)
        risks[balls(graph, 50, 1)[0], -5:] = 4
        options = {"population": population, "window": 7 if name == "counties" else None}
        n_draws, row = 512 if name == "counties" else 1024, {"graph": name, "days": means.shape[1]}
        for case, risk, draws in (
            ("quiet", 1, None),
            ("outbreak", risks, None),
            ("all draws", 1, n_draws),
        ):
            cases = random.poisson(means * risk)
            call = partial(dg.detect, bases, cases, n_draws=draws, **options)
            found, row[case] = timed(call)
            assert case != "outbreak" or np.all(found.detected)
        yield row | {"target": 30}
