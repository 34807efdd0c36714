from fractions import Fraction

import numpy as np
import pytest

import distgw as dg
from tests.cases import AWKWARD, dense_laplacian, graph_of, grid, with_weights
from tests.electrical.networks import extreme_grid, grounded_inverse


def test_sets_are_shorted_and_kirchhoffs_laws_hold(monkeypatch):
    monkeypatch.setattr("distgw.graph.build.assemble.MIN_ARCS_PER_TASK", 50)
    graph, sources, sinks = graph_of(with_weights(grid(7))), [0, 1, 20], [48, 30]
    assert len(graph.partitions) > 1
    found, edges = dg.currents(graph, sources, sinks), graph.to_frame()
    table, potential = found.to_frame(), found.potential
    assert table[["source", "target"]].equals(edges[["source", "target"]])
    drops = potential[edges.source] - potential[edges.target]
    np.testing.assert_allclose(table.current, edges.weight * drops, atol=1e-12)
    outflow = dense_laplacian(graph) @ potential
    np.testing.assert_allclose(np.delete(outflow, sources + sinks), 0, atol=1e-7)
    assert outflow[sources].sum() == pytest.approx(1)
    assert (potential[sources] == found.resistance).all() and not potential[sinks].any()


def test_weights_may_span_thirty_orders_of_magnitude():
    graph = extreme_grid()
    (ends, weights), potential = graph.edges(), grounded_inverse(graph)[:, 0]
    exact = (potential[ends[:, 0]] - potential[ends[:, 1]]) * [*map(Fraction, weights)]
    found = dg.currents(graph, 0, 15)
    np.testing.assert_allclose(found.current, exact.astype(float), atol=1e-8)
    assert found.resistance == pytest.approx(float(potential[0]), rel=1e-8)


@pytest.mark.parametrize("scale", [1e-160, 1e300])
def test_the_unit_of_weight_only_scales_potentials(scale):
    edges = with_weights(grid(4))
    plain, scaled = (dg.currents(graph_of(edges * [1, 1, unit]), 0, 15) for unit in (1, scale))
    np.testing.assert_allclose(scaled.current, plain.current, atol=1e-8)
    np.testing.assert_allclose(scaled.potential * scale, plain.potential, atol=1e-8)


def test_other_components_carry_no_current():
    found = dg.currents(AWKWARD["pieces"](), [0, 3], 1)
    np.testing.assert_allclose(found.current, [2 / 3, 1 / 3, -1 / 3, 0], atol=1e-9)
    np.testing.assert_allclose(found.potential, [2 / 3, 0, 1 / 3, 2 / 3, 2 / 3, np.nan])


@pytest.mark.parametrize(
    ("sources", "sinks", "message"),
    [
        (0, 3, "No path"),
        ([0, 1], [1], "both sources and sinks: 1"),
        ([], 1, "no sources"),
        (0, 9, "sinks are not in"),
    ],
)
def test_refusals(sources, sinks, message):
    with pytest.raises(dg.DistgwError, match=message):
        dg.currents(AWKWARD["pieces"](), sources, sinks)
