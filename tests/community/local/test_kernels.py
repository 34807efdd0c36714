"""The kernels of seed expansion against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import distgw as dg
from distgw.community.local.pagerank import RESIDUAL, Diffusion, push, reset
from distgw.core import heap as heaps
from distgw.core.compiled import kernel
from tests.cases import graph_of, grid, small_graphs, with_weights


@st.composite
def graphs_with_seeds(draw):
    graph = draw(small_graphs())
    seeds = draw(st.sets(st.integers(0, graph.n_nodes - 1), min_size=1, max_size=3))
    return graph, sorted(seeds)


def exact_pagerank(adjacency, seeds, teleport):
    strength = adjacency.sum(axis=0)
    start = np.isin(np.arange(len(strength)), seeds) * (strength > 0) / len(seeds)
    walk = adjacency / np.where(strength > 0, strength, 1)
    return np.linalg.solve(np.eye(len(start)) - (1 - teleport) * walk, teleport * start)


def cut_over(adjacency, members, measure):
    inside = np.isin(np.arange(len(adjacency)), members)
    smaller = min(measure(adjacency, inside), measure(adjacency, ~inside))
    return adjacency[inside][:, ~inside].sum() / smaller if smaller else np.inf


def volume(adjacency, inside):
    return adjacency[inside].sum()


def internal(adjacency, inside):
    return adjacency[inside][:, inside].sum() / 2


def first_confirmed_minimum(scores, rise):
    best = 0
    for place, score in enumerate(scores):
        if score > rise * scores[best]:
            break
        best = place if score < scores[best] * (1 - 1e-9) else best
    return best


def naive_germination(adjacency, resistance, seeds):
    """Algorithm 5 of the thesis, word for word, run to the end and then trimmed."""
    order = list(seeds)
    while len(order) < len(adjacency):
        nearest = resistance[order].min(axis=0)
        nearest[order] = np.inf
        if np.isinf(nearest.min()):
            break
        order.append(nearest.argmin())
    prefixes = [order[:size] for size in range(len(seeds), len(order) + 1)]
    scores = [cut_over(adjacency, prefix, internal) for prefix in prefixes]
    return prefixes[first_confirmed_minimum(scores, 1.05)]


@given(graphs_with_seeds(), st.sampled_from([0.02, 0.15, 0.9]), st.sampled_from([1e-2, 1e-9]))
def test_push_is_within_its_tolerance_of_a_linear_solve(case, teleport, tolerance):
    graph, seeds = case
    state, seeds = Diffusion.empty(graph.strength), np.array(seeds, np.uint32)
    n_reached = push(graph.csr, state, seeds, teleport, tolerance)
    shortfall = exact_pagerank(graph.to_scipy().toarray(), seeds, teleport) - state.score
    assert (shortfall >= -1e-12).all()
    assert (shortfall <= tolerance * graph.strength + 1e-12).all()
    assert sorted(state.reached[:n_reached]) == np.flatnonzero(state.score).tolist()

    reset(graph.csr, state, seeds, n_reached)
    assert not state.score.any()
    assert not state.cells[:, RESIDUAL].any()


@pytest.mark.parametrize("seed", range(5))
def test_ppr_sweeps_the_exact_order_to_its_first_confirmed_minimum(seed):
    graph, seeds = graph_of(with_weights(grid(8), seed)), [seed, 9 + seed]
    adjacency = graph.to_scipy().toarray()
    rank = exact_pagerank(adjacency, seeds, 0.15) / graph.strength
    order = seeds + [node for node in np.argsort(-rank) if node not in seeds]
    profile = [cut_over(adjacency, order[:size], volume) for size in range(1, len(order) + 1)]
    size = 2 + first_confirmed_minimum(profile[1:], 1.2)

    found = dg.expand(graph, [seeds], method="ppr", tolerance=1e-12)
    assert found[0].tolist() == order[:size]
    swept = found.profile(0)["conductance"]
    np.testing.assert_allclose(swept, profile[: len(swept)])
    assert found.conductance[0] == pytest.approx(profile[size - 1])


@given(graphs_with_seeds())
def test_germination_is_algorithm_5(case):
    graph, seeds = case
    resistances = dg.effective_resistance(graph, method="solve")
    edges, dense = resistances.to_frame(), np.full((graph.n_nodes,) * 2, np.inf)
    dense[edges["source"], edges["target"]] = edges["resistance"].round(9)
    expected = naive_germination(graph.to_scipy().toarray(), np.minimum(dense, dense.T), seeds)
    found = dg.expand(graph, [seeds], method="germination", resistances=resistances)
    assert found.germinated[0].tolist() == expected
    assert found[0][: len(expected)].tolist() == expected


@kernel
def replay(heap, nodes, keys, popped):
    """Offer each node with its key, or pop where the node is -1."""
    for step in range(len(nodes)):
        if nodes[step] >= 0:
            heaps.offer(heap, np.uint32(nodes[step]), keys[step])
        elif not heaps.is_empty(heap):
            popped[step] = heaps.pop(heap)
    heaps.clear(heap)


@given(st.lists(st.tuples(st.integers(-6, 15), st.integers(0, 5)), min_size=1, max_size=80))
def test_the_heap_pops_the_least_key_and_then_the_lowest_node(steps):
    waiting, expected = {}, np.full(len(steps), -1)
    for step, (node, key) in enumerate(steps):
        if node >= 0:
            waiting[node] = min(key, waiting.get(node, key))
        elif waiting:
            expected[step] = min(waiting, key=lambda each: (waiting[each], each))
            del waiting[expected[step]]
    heap, popped = heaps.Heap.empty(16), np.full(len(steps), -1)
    nodes, keys = zip(*steps, strict=True)
    replay(heap, np.array(nodes), np.array(keys, float), popped)
    np.testing.assert_array_equal(popped, expected)
    assert not heap.slot.any()
