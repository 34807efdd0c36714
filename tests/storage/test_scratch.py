import distgw as dg
from distgw.runtime import status
from distgw.runtime.runner import Threads
from distgw.storage import durable, scratch
from tests.cases import grid
from tests.clusters import run_rounds, wait_until


def test_clearing_keeps_what_a_call_is_using_and_what_is_not_ours(tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "HANDOVER_SECONDS", 0)
    monkeypatch.setattr(status, "HEARTBEAT_SECONDS", 0.02)
    runner = Threads()
    runner.scratch = str(tmp_path)
    used, _ = (dg.spanning_trees(grid(3), n_trees=n, client=runner) for n in (1, 2))
    dg.as_graph(grid(3), out=tmp_path / "mine.zarr")

    def rounds(run):
        wait_until(lambda: dg.jobs.scratch(tmp_path)["in_use"].sum() == 2)
        assert not dg.jobs.scratch(tmp_path, clear=True, idle_hours=1)["cleared"].any()
        assert dg.jobs.scratch(tmp_path, clear=True)["cleared"].sum() == 1
        return {"n_edges": len(used.to_frame())}

    assert run_rounds(rounds, client=runner, options=used).summary["n_edges"] == 8
    monkeypatch.setattr(durable, "SILENCE_SECONDS", 0)
    assert dg.jobs.scratch(tmp_path, clear=True)["bytes"].gt(0).tolist() == [True, True]
    assert [path.name for path in tmp_path.iterdir()] == ["mine.zarr"]
