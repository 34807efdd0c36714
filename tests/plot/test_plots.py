import matplotlib.pyplot as plt
import numpy as np
import pytest

import distgw as dg


@pytest.fixture
def graph():
    yield dg.generate.knn(60)
    plt.close("all")


def test_the_two_signs_of_a_wavelet_get_opposite_colours(graph):
    drawn = dg.tree_wavelets(graph, n_trees=1)[0].plot(1).collections[-1]
    assert np.array_equal(np.sign(drawn.norm(drawn.get_array()) - 0.5), np.sign(drawn.get_array()))


def test_a_membership_gets_a_legend_and_readings_a_colour_bar(graph):
    legend = graph.plot(graph.nodes % 3).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["0", "1", "2"]
    assert graph.plot(graph.coordinates[:, 0]).collections[0].colorbar is not None


@pytest.mark.parametrize("step", [1, 0.5])
def test_a_node_without_a_value_is_still_drawn(graph, step):
    ax = graph.plot(np.where(graph.nodes == 0, np.nan, step * (graph.nodes % 3)))
    ax.figure.canvas.draw()
    assert not np.ma.is_masked(ax.collections[0].get_offsets())
    assert ax.collections[0].get_facecolors()[0, 3] == 1


def test_names_of_classes_stay_text(graph):
    names = ["$\\frac$", "_other"]
    ax = dg.embed(graph, n_epochs=1).plot(color=np.array(names)[graph.nodes % 2])
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == names


@pytest.mark.parametrize("core_size", [10, 60])
def test_the_error_curve_runs_from_the_whole_matrix_to_the_core(graph, core_size):
    f = dg.mmf(graph, core_size=core_size)
    ends = f.plot().lines[0].get_xydata()[[0, -1]]
    np.testing.assert_allclose(ends, [[60, 0], [core_size, f.error]])
