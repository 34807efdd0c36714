"""A whole job on a generated graph, on worker processes of this machine."""

import tempfile
from pathlib import Path

import typer

import distgw as dg

app = typer.Typer()


@app.command(short_help="Go from an edge list to scored communities.")
def demo(n_nodes: int = 100_000) -> None:
    """Go from an edge list to scored communities, on a cluster on this machine."""
    import dask
    from distributed import Client

    from distgw.runtime.local import loopback_cluster

    typer.echo("Starting two workers. A first run also compiles the kernels.", err=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        dask.config.set({"distgw.scratch": folder}),
        loopback_cluster() as cluster,
        Client(cluster),
    ):
        planted = dg.generate.planted(n_nodes)
        edge_list = Path(folder, "edges.csv")
        dg.export(planted, edge_list)
        graph = dg.read_graph(edge_list)
        typer.echo(graph)
        typer.echo(dg.effective_resistance(graph))
        typer.echo(dg.evaluate.expansion(graph, planted.truth).round(3))
