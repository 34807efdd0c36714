import importlib

import numpy as np
import pandas as pd
import pytest
import pywt
from sklearn.metrics import adjusted_rand_score

import distgw as dg
from distgw.timeseries.semblance import MORLET, haar_smoothed
from distgw.timeseries.tables import as_series
from tests.files import written

TIMES = np.arange(256)
WAVE = np.sin(2 * np.pi * TIMES / 16)


def families(n_series=12, n_families=3, seed=0):
    rng = np.random.default_rng(seed)
    sources = rng.normal(size=(len(TIMES), n_families))
    values = sources[:, np.arange(n_series) % n_families] + rng.normal(0, 0.7, (256, n_series))
    return pd.DataFrame(values, pd.date_range("2020-01-01", periods=256, name="date"))


def named_with_gaps():
    table = families(6).set_axis(["NA", "T", "b", "c", "d", "é"], axis="columns").round(4)
    return table.mask(np.random.default_rng(1).random(table.shape) < 0.1)


def naive_semblance(table, periods):
    filled = table.reset_index(drop=True).interpolate(limit_direction="both")
    angles = np.angle(pywt.cwt((filled - filled.mean()).to_numpy().T, periods, MORLET)[0])
    angles[:, table.isna().to_numpy().T] = np.nan
    return np.cos(angles[:, :, None] - angles[:, None, :])


def test_a_wave_has_semblance_1_with_itself_and_minus_1_with_its_negative():
    table = pd.DataFrame({"wave": WAVE, "scaled": 3 * WAVE + 280, "negative": -WAVE, "flat": 0.1})
    graph = dg.series_graph(table)
    assert graph.n_nodes == 4
    assert graph.to_frame().values.tolist() == [["scaled", "wave", pytest.approx(1, abs=1e-5)]]
    opposed = dg.least_typical(table, {"wave": 0, "negative": 0, "flat": 0}, share=1)
    assert opposed.typicality.tolist() == pytest.approx([-1, -1], abs=1e-5)


def test_a_shifted_wave_has_the_cosine_of_its_shift():
    table = np.c_[WAVE, np.sin(2 * np.pi * TIMES / 16 + 1)]
    (weight,) = dg.series_graph(table, smoothing=0, periods=[16]).to_frame().weight
    assert weight == pytest.approx(np.cos(1), abs=0.02)


def test_haar_smoothing_takes_means_of_runs():
    assert np.allclose(haar_smoothed(np.arange(9.0)[None], 2), [1.5] * 4 + [5.5] * 4 + [8])


def test_blocks_give_each_series_its_best_partners(monkeypatch):
    monkeypatch.setattr(
        importlib.import_module("distgw.timeseries.series_graph"), "BYTES_PER_BLOCK", 1
    )
    table = families(21).mask(np.random.default_rng(2).random((256, 21)) < 0.2)
    cosines = naive_semblance(table, [4, 16]) * np.reshape([4 / 3, 2 / 3], (2, 1, 1, 1))
    expected = np.nanmean(cosines, axis=(0, 3)) - np.eye(21)
    picked = expected >= np.sort(expected, axis=1)[:, [-3]]
    graph = dg.series_graph(table, n_neighbors=3, smoothing=0, periods=[4, 16])
    assert np.allclose(graph.to_scipy().toarray(), expected * (picked | picked.T), atol=1e-5)

    cosines[:, range(21), range(21)] = np.nan
    together = dict.fromkeys(range(21), "all")
    found = dg.least_typical(table, together, share=1, smoothing=0, periods=[4, 16])
    assert np.allclose(found.typicality, np.nanmean(cosines, (0, 2, 3))[found.node], atol=1e-5)


def test_families_are_found_and_so_is_a_member_that_strays():
    table = families(30)
    graph = dg.series_graph(table, n_neighbors=6)
    found = dg.communities(graph)
    assert adjusted_rand_score(found.membership, np.arange(30) % 3) == 1
    later = families(30, seed=1)
    later[4] = later[5] + later[6]
    for evidence in (later, dg.series_graph(later, n_neighbors=9)):
        unusual = dg.least_typical(evidence, found)
        assert len(unusual) == 3 and unusual.node[unusual.typicality.idxmin()] == 4


def test_series_that_barely_overlap_are_not_joined():
    table = pd.DataFrame({"early": np.where(TIMES < 130, WAVE, np.nan), "none": np.nan})
    table["late"] = np.where(TIMES > 120, WAVE, np.nan)
    assert dg.series_graph(table).n_edges == 0
    assert dg.series_graph(table, min_overlap=5).n_edges == 1


def test_wide_and_long_tables_and_their_files_give_one_graph(tmp_path):
    wide = named_with_gaps()
    long = wide.melt(ignore_index=False, var_name="sensor").dropna().reset_index()
    long = long.sample(frac=1, random_state=0)
    wide.to_csv(tmp_path / "wide.csv", sep=";", decimal=",", encoding="utf-8-sig", na_rep="NA")
    long.to_csv(tmp_path / "long.csv.gz", lineterminator="\r\n")
    long.to_parquet(tmp_path / "long.parquet")
    expected = dg.series_graph(wide)
    indexed = long.set_index(["date", "sensor"])
    for source in (wide[::-1], wide.reset_index(), long, indexed, *tmp_path.iterdir()):
        assert dg.series_graph(source).fingerprint == expected.fingerprint
    assert dg.series_graph(long.assign(other=1), value="value").fingerprint == expected.fingerprint


@pytest.mark.parametrize("dates", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y"])
def test_dates_whose_order_is_clear(dates):
    table = named_with_gaps()
    shuffled = table.set_axis(table.index.strftime(dates)).sample(frac=1, random_state=0)
    assert dg.series_graph(shuffled).fingerprint == dg.series_graph(table).fingerprint


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("My report /  / date, a, é / 2, 3, NA / ,, / # note / 1, 1250, \N{MINUS SIGN}2", {}),
        ('t,a,é / 1,"1,250.00",-2 / 2,3,', {}),
        ("Site;Readings / Zeit;a;é / 1;1.250,0;-2 / 2;3", {"time": 0}),
        ('"a" "é" / "1" 1250 -2 / "2" 3 NA', {}),
        ("a;é / 1,250;-2 / 3;", {"decimal": "."}),
        ("a,é\n1250,-2\n3,\n".encode("cp1252"), {"encoding": "cp1252"}),
        ("t,a,remarks,é / 1,1250,checked,-2 / 2,3,,", {}),
        ("t,remarks,who,x / 1,ok,a,1250 / 1,ok,é,-2 / 2,,a,3", {}),
        ("t,who,x / 1, a ,1250 / 1,e\u0301,-2 / 2,a,3", {}),
        ("2020-01-01,a,1250 / 2020-01-01,é,-2 / 2020-01-02,a,3", {"time": 0, "header": False}),
    ],
)
def test_ways_to_save_series(tmp_path, text, options):
    columns = {"time": None, "name": None, "value": None}
    names, values = as_series(written(tmp_path, text), **columns | options)
    assert names.tolist() == ["a", "é"]
    np.testing.assert_array_equal(values, [[1250, 3], [-2, np.nan]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,a,b / 1,2,3 / 2,3,4,5 / 3,4,5", "line 3: there are more fields"),
        ("t,a,b / ,mm,kg / 1,2,3 / 2,3,4", "Row 0 has no time"),
        ("t;a;b / 1;2,5;3 / 2;3,5;4 / 3;oops;5", "'a' holds 'oops', and"),
        ("a;b / 1,250;2 / 3;4", "decimal="),
        ("t,a,b,c / 1,2,3,$5 / 2,3,4,$6", "'c' holds"),
        ("Monat,a,b / Mai,2,3 / April,3,4", "time="),
        ("5,7 / 3,4 / 2,9", "header="),
    ],
)
def test_faults_in_a_file_are_named(tmp_path, text, message):
    with pytest.raises(dg.DistgwError, match=message):
        dg.series_graph(written(tmp_path, text))


def test_a_file_keeps_every_series_and_its_name(tmp_path):
    wide = pd.DataFrame(np.arange(10_000.0).reshape(2, -1)).add_prefix("s")
    wide.to_csv(tmp_path / "wide.csv", index=False)
    names, values = as_series(tmp_path / "wide.csv", None, None, None)
    assert names.tolist() == wide.columns.tolist() and (values == wide.T).all(axis=None)
    long = written(tmp_path, "t,id,x / 1,007,1 / 1,7,2")
    assert as_series(long, None, "id", None).names.tolist() == ["007", "7"]


def test_a_file_of_bare_numbers_has_no_header(tmp_path):
    np.savetxt(tmp_path / "matrix.txt", families(4))
    expected = dg.series_graph(families(4))
    assert dg.series_graph(tmp_path / "matrix.txt").fingerprint == expected.fingerprint


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.head(5), "5 times"),
        (lambda table: table[["b"]], "two series"),
        (lambda table: table[["b", "b"]], "named 'b'"),
        (lambda table: table.assign(c="high"), "'c' holds 'high'"),
        (lambda table: table.assign(c=np.inf), "finite"),
        (lambda table: pd.concat([table, table]), "several rows"),
        (
            lambda table: table[table.index.day < 13].rename("{:%d/%m/%Y}".format),
            "day or the month",
        ),
        (
            lambda table: table.rename(lambda day: f"{day - pd.Timedelta(18_750, 'D'):%m/%d/%y}"),
            "2024",
        ),
        (lambda table: table.melt(ignore_index=False).assign(other=1), "value="),
        (lambda table: pd.concat([table.melt(ignore_index=False)] * 2), "several readings"),
    ],
)
def test_bad_tables_are_explained(change, message):
    with pytest.raises(dg.DistgwError, match=message):
        dg.series_graph(change(named_with_gaps()))


def test_a_cluster_stores_the_same_graph(client, tmp_path):
    dg.series_graph(named_with_gaps(), out=tmp_path / "graph.zarr", client=client)
    expected = dg.series_graph(named_with_gaps())
    assert dg.open(tmp_path / "graph.zarr").fingerprint == expected.fingerprint
