"""Commands about job files and clusters."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

import distgw as dg
from distgw.cli.command import command
from distgw.cli.output import Failure, aligned

app = typer.Typer()

JobFile = Annotated[str, Argument(metavar="JOB.toml", help="A job file.")]
Job = Annotated[str, Argument(metavar="JOB", help="A job file, or a job's output folder.")]
Out = Annotated[str | None, Option("--out", "-o", help="In place of the file's output folder.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace results of steps that changed.")]


@command(app)
def run(
    file: JobFile,
    out: Out = None,
    overwrite: Overwrite = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only check, and show the plan.")] = False,
) -> Any:
    """Carry out what is left of a job file."""
    import logging

    job = dg.jobs.load(file, out=out)
    plan = dg.jobs.plan(job)
    if dry_run:
        return plan
    typer.echo(aligned(plan.reset_index()), err=True)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("distgw.jobs").setLevel(logging.INFO)
    return dg.jobs.run(job, overwrite=overwrite)


@command(app)
def submit(file: JobFile, out: Out = None, overwrite: Overwrite = False) -> None:
    """Hand a job file to a cluster, and return at once."""
    dg.jobs.submit(dg.jobs.load(file, out=out), overwrite=overwrite)
    typer.echo("Submitted. Follow it with distgw status.", err=True)


@command(app)
def status(job: Job) -> Any:
    """Show the progress or failure of a job, or of a single store."""
    return dg.jobs.status(job)


@command(app)
def cancel(job: Job) -> None:
    """Stop a job. Running it again resumes it."""
    dg.jobs.cancel(job)
    typer.echo("The job will stop within seconds.", err=True)


@command(app)
def report(
    job: Job,
    file: Annotated[str, Option("--out", "-o", help="The page to write.")] = "report.html",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the page.")] = False,
) -> None:
    """Write a job's tables, plots, parameters and timings as one HTML page."""
    dg.jobs.report(job, file, overwrite=overwrite)
    typer.echo(f"Wrote {file}.", err=True)


@command(app)
def doctor(
    graph: Annotated[str | None, Argument(help="A graph to check the memory against.")] = None,
    storage: Annotated[str | None, Option(help="A folder or URL that workers must share.")] = None,
) -> Any:
    """Check versions, shared storage, memory and the compile cache."""
    findings = dg.jobs.doctor(graph, storage=storage)
    return findings if findings["ok"].all() else Failure(findings)


@command(app)
def scratch(
    folder: Annotated[str | None, Argument(help="By default the setting distgw.scratch.")] = None,
    clear: Annotated[bool, Option("--clear", help="Delete what nothing is using.")] = False,
    idle_hours: Annotated[float, Option(help="Keep what was used within so many hours.")] = 0,
) -> Any:
    """List the results in a scratch folder, and clear them."""
    return dg.jobs.scratch(folder, clear=clear, idle_hours=idle_hours)


@command(app, "compile")
def compile_() -> Any:
    """Fill the kernel cache, here or on a cluster's workers."""
    return dg.jobs.compile()
