"""The default method: scan the resolutions, pick by description length, and nest the rest."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from distgw.community.multiscale.levels import Draft, Search, publish
from distgw.community.multiscale.louvain import moved
from distgw.community.multiscale.merging import reduced
from distgw.community.multiscale.quality import Fit, adjusted_rand
from distgw.community.multiscale.resolution_scan import (
    SWEEPS_TO_SETTLE,
    ResolutionScan,
    best_level,
    best_of_equal_count,
)
from distgw.core.arrays import Array
from distgw.graph.quotient import count, singletons
from distgw.runtime import Facts, Part, Run


def scan_and_nest(run: Run, search: Search) -> Facts:
    scan = run.once("scan", _scan_part, search)
    pick = run.once("pick", _count_part if search.n_communities else _pick_part, search, scan)
    rung, n_rungs = pick["rung"], len(scan["savings"])
    sides = [range(rung - 1, -1, -1), range(rung + 1, n_rungs)]
    nested = run.round("nest", _nest_part, sides, search)
    picked = Draft(("pick", 0, "membership"), *pick["level"])
    drafts = [
        Draft(("nest", side, str(rung)), *level)
        for side, facts in enumerate(nested)
        for rung, level in zip(sides[side], facts["levels"], strict=True)
    ]
    summary = publish(run, search.graph, [*drafts, picked], picked)
    run.release("scan", "pick", "nest")
    return summary


def _scan_part(search: Search) -> Iterator[tuple[str, Any]]:
    scores = []
    for rung, membership in enumerate(search.ladder("scan").scan()):
        yield str(rung), membership
        fit = search.fit(membership)
        scores.append((fit.saving, fit.modularity))
        if not fit.cut.any():
            break
    yield from zip(("savings", "modularities"), np.transpose(scores).tolist(), strict=True)


def _pick_part(search: Search, scan: Facts) -> Part:
    """The scan's best partition, improved by what independent runs have found."""
    ladder, rung = search.ladder("pick"), best_level(scan["savings"], scan["modularities"])
    membership = scanned = search.read("scan", rung)
    agreements = []
    for _ in range(ladder.n_rivals):
        rival = ladder.rival(rung)
        agreements.append(adjusted_rand(scanned, rival))
        membership = ladder.improved(membership, rival, rung)
    level = [count(membership), float(np.mean(agreements)), ladder.resolution(rung)]
    return {"membership": membership, "rung": rung, "level": level}


def _count_part(search: Search, scan: Facts) -> Part:
    """The best partition into `n_communities` that can be made from one of the scan's."""
    ladder, wanted = search.ladder("pick"), search.n_communities or 1
    attempts, least = [], wanted
    for rung in range(len(scan["savings"]) - 1, -2, -1):
        start = search.read("scan", rung) if rung >= 0 else singletons(search.graph.n_nodes)
        if count(start) >= least:
            least = count(start) + 1
            membership = _settled(ladder, start, wanted, rung)
            attempts.append((search.fit(membership), rung, membership))
            if search.fit(start).effective_count > 3 * wanted:
                break
    fits = [fit for fit, _, _ in attempts]
    best = best_of_equal_count([fit.saving for fit in fits], [fit.effective_count for fit in fits])
    _, rung, membership = attempts[best]
    rival = ladder.rival(max(rung, 0))
    stability = adjusted_rand(membership, _settled(ladder, rival, wanted, rung))
    level = [wanted, stability, ladder.resolution(rung)]
    return {"membership": membership, "rung": max(rung, 0), "level": level}


def _settled(ladder: ResolutionScan, start: Array, wanted: int, rung: int) -> Array:
    membership = reduced(ladder.network, start, wanted, 1 / ladder.total)
    penalty = min(
        Fit.of(ladder.network, membership).resolution / ladder.total, ladder.penalty(rung)
    )
    return moved(ladder.network, membership, penalty, ladder.random, SWEEPS_TO_SETTLE, True)


def _nest_part(search: Search, rungs: range) -> Iterator[tuple[str, Any]]:
    """The levels on one side of the pick. The scan, which took another route, checks each."""
    ladder, levels = search.ladder(f"nest {rungs.step}"), []
    nested = ladder.coarser if rungs.step > 0 else ladder.finer
    for rung, membership in zip(
        rungs, nested(search.read("pick", "membership"), rungs), strict=True
    ):
        yield str(rung), membership
        stability = adjusted_rand(membership, search.read("scan", rung))
        levels.append([count(membership), stability, ladder.resolution(rung)])
    yield "levels", levels
