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
    scale, n_scales = pick["scale"], len(scan["savings"])
    sides = [range(scale - 1, -1, -1), range(scale + 1, n_scales)]
    nested = run.round("nest", _nest_part, sides, search)
    picked = Draft(("pick", 0, "membership"), *pick["level"])
    drafts = [
        Draft(("nest", side, str(scale)), *level)
        for side, facts in enumerate(nested)
        for scale, level in zip(sides[side], facts["levels"], strict=True)
    ]
    summary = publish(run, search.graph, [*drafts, picked], picked)
    run.release("scan", "pick", "nest")
    return summary


def _scan_part(search: Search) -> Iterator[tuple[str, Any]]:
    scores = []
    for scale, membership in enumerate(search.resolution_scan("scan").scan()):
        yield str(scale), membership
        fit = search.fit(membership)
        scores.append((fit.saving, fit.modularity))
        if not fit.cut.any():
            break
    yield from zip(("savings", "modularities"), np.transpose(scores).tolist(), strict=True)


def _pick_part(search: Search, scan: Facts) -> Part:
    """The scan's best partition, improved by what independent runs have found."""
    scanner, scale = (
        search.resolution_scan("pick"),
        best_level(scan["savings"], scan["modularities"]),
    )
    membership = scanned = search.read("scan", scale)
    agreements = []
    for _ in range(scanner.n_rivals):
        rival = scanner.rival(scale)
        agreements.append(adjusted_rand(scanned, rival))
        membership = scanner.improved(membership, rival, scale)
    level = [count(membership), float(np.mean(agreements)), scanner.resolution(scale)]
    return {"membership": membership, "scale": scale, "level": level}


def _count_part(search: Search, scan: Facts) -> Part:
    """The best partition into `n_communities` that can be made from one of the scan's."""
    scanner, wanted = search.resolution_scan("pick"), search.n_communities or 1
    attempts, least = [], wanted
    for scale in range(len(scan["savings"]) - 1, -2, -1):
        start = search.read("scan", scale) if scale >= 0 else singletons(search.graph.n_nodes)
        if count(start) >= least:
            least = count(start) + 1
            membership = _settled(scanner, start, wanted, scale)
            attempts.append((search.fit(membership), scale, membership))
            if search.fit(start).effective_count > 3 * wanted:
                break
    fits = [fit for fit, _, _ in attempts]
    best = best_of_equal_count([fit.saving for fit in fits], [fit.effective_count for fit in fits])
    _, scale, membership = attempts[best]
    rival = scanner.rival(max(scale, 0))
    stability = adjusted_rand(membership, _settled(scanner, rival, wanted, scale))
    level = [wanted, stability, scanner.resolution(scale)]
    return {"membership": membership, "scale": max(scale, 0), "level": level}


def _settled(scanner: ResolutionScan, start: Array, wanted: int, scale: int) -> Array:
    membership = reduced(scanner.network, start, wanted, 1 / scanner.total)
    penalty = min(
        Fit.of(scanner.network, membership).resolution / scanner.total, scanner.penalty(scale)
    )
    return moved(scanner.network, membership, penalty, scanner.random, SWEEPS_TO_SETTLE, True)


def _nest_part(search: Search, scales: range) -> Iterator[tuple[str, Any]]:
    """The levels on one side of the pick. The scan, which took another route, checks each."""
    scanner, levels = search.resolution_scan(f"nest {scales.step}"), []
    nested = scanner.coarser if scales.step > 0 else scanner.finer
    for scale, membership in zip(
        scales, nested(search.read("pick", "membership"), scales), strict=True
    ):
        yield str(scale), membership
        stability = adjusted_rand(membership, search.read("scan", scale))
        levels.append([count(membership), stability, scanner.resolution(scale)])
    yield "levels", levels
