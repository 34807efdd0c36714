"""The detector's power, its false alarms, the regions that it reports, and its cost."""

import numpy as np
from scipy.sparse.csgraph import breadth_first_order

import distgw as dg
from benchmarks.harness import load, table, timed


def models():
    """Graphs of 4,096 nodes."""
    return {
        "torus": dg.generate.torus(64),
        "k-NN": dg.generate.knn(4096),
        "epsilon": dg.generate.epsilon(4096),
    }


def balls(graph, size, count):
    adjacency, random = graph.to_scipy(), np.random.default_rng(size)
    centres = random.integers(graph.n_nodes, size=count)
    return [breadth_first_order(adjacency, centre)[0][:size] for centre in centres]


@table
def power(n_trials=1024):
    """The strength for 80% power at level 0.05, on random balls.

    The default and the Gaussian scan know nothing of the noise, and the others are told its
    baseline and level. The one-tree test is the mean over four trees.
    """
    for name, graph in models().items():
        bases = dg.tree_wavelets(graph)
        for size in (30, 200):
            trials = {"region": balls(graph, size, n_trials), "n_trials": n_trials}
            told = trials | {"known": True}
            default = dg.detection_power(bases, **trials)
            one_tree = [dg.detection_power(one, method="wavelet", **told) for one in bases[:4]]
            paper = np.mean([each.strength for each in one_tree])
            yield {
                "graph": name,
                "ball": size,
                "node maximum": dg.detection_power(bases, method="max", **told).strength,
                "mean": dg.detection_power(bases, method="mean", **told).strength,
                "theorem 5": default.bound,
                "one tree": paper,
                "Gaussian scan": dg.detection_power(bases, null="gaussian", **trials).strength,
                "default": default.strength,
                "stderr": default.stderr,
                "ratio": default.strength / paper,
                "target": 0.58,
            }


NOISES = {
    "Gaussian": lambda random, shape: 280 + 7 * random.normal(size=shape),
    "t, 5 d.f.": lambda random, shape: random.standard_t(5, shape),
    "Cauchy": lambda random, shape: random.standard_cauchy(shape),
    "log-normal": lambda random, shape: random.lognormal(size=shape),
    "Poisson 1": lambda random, shape: random.poisson(1, shape),
    "Poisson 10": lambda random, shape: random.poisson(10, shape),
    "5% ones": lambda random, shape: random.random(shape) < 0.05,
    "Laplace, a fifth missing": lambda random, shape: np.where(
        random.random((shape[0], 1)) < 0.2, np.nan, random.laplace(size=shape)
    ),
}


@table
def false_alarms(n_signals=2000, sizes=(32, 3000)):
    """The default's share of alarms at level 0.05, on k-NN graphs with nothing going on."""
    bases = {size: dg.tree_wavelets(dg.generate.knn(size)) for size in sizes}
    random = np.random.default_rng(0)
    for name, draw in NOISES.items():
        found = {
            size: dg.detect(bases[size], draw(random, (size, n_signals)), max_regions=1)
            for size in sizes
        }
        shares = {f"{size:,} nodes": each.detected.mean() for size, each in found.items()}
        yield {"noise": name, **shares, "target": 0.07}


@table
def regions(n_signals=100):
    """The mean Jaccard index of the reported nodes and the true ball, where there is an alarm."""
    for name, graph in models().items():
        bases, random = dg.tree_wavelets(graph), np.random.default_rng(0)
        for size in (30, 200):
            true = balls(graph, size, n_signals)
            inside = np.column_stack([np.isin(graph.nodes, ball) for ball in true])
            row = {"graph": name, "ball": size}
            for strength in (7, 14, 28):
                signals = random.normal(size=inside.shape) + inside * strength / np.sqrt(size)
                pairs = zip(dg.detect(bases, signals).nodes, true, strict=True)
                indices = [jaccard(found, ball) for found, ball in pairs if len(found)]
                row[f"strength {strength}"] = np.mean(indices)
            yield row


def jaccard(first, second):
    return len(np.intersect1d(first, second)) / len(np.union1d(first, second))


@table
def cost(names=("com-Amazon", "LFR-1M")):
    """Seconds with 32 trees: the first call, which simulates the null, and later ones."""
    dg.detect(dg.tree_wavelets(dg.generate.torus(30)), np.arange(900))
    for name in names:
        graph = load(name)
        bases, quiet = dg.tree_wavelets(graph), np.random.default_rng(0).normal(size=graph.n_nodes)
        (ball,) = balls(graph, 200, 1)
        event = quiet + 5 * np.isin(np.arange(graph.n_nodes), ball)
        first = timed(lambda b=bases, y=quiet: dg.detect(b, y))[1]
        later = timed(lambda b=bases, y=quiet: dg.detect(b, y))[1]
        found, alarm = timed(lambda b=bases, y=event: dg.detect(b, y))
        assert found.detected
        yield {"graph": name, "first": first, "later": later, "with an alarm": alarm}
