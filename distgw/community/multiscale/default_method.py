"""The default method: scan the resolutions, pick a level, and nest the others around it."""

from collections.abc import Iterator
from typing import Any, TypedDict, cast

import numpy as np

from distgw.community.multiscale.levels import Draft, Search, publish, read_membership
from distgw.community.multiscale.merging import reduced
from distgw.community.multiscale.moves import MAX_SWEEPS, moved
from distgw.community.multiscale.picking import (
    ScanScores,
    best_of_equal_count,
    clarity_when_whole,
    is_worth_splitting,
    pick_scales,
)
from distgw.community.multiscale.quality import Fit, adjusted_rand, localities
from distgw.community.multiscale.rivals import Rivals
from distgw.core.arrays import Array
from distgw.graph.csr import strengths
from distgw.graph.quotient import count, owner_of, singletons
from distgw.runtime import Facts, Part, Run


class ScanFacts(TypedDict):
    saving: float
    n_scales: int
    is_large: bool


class PickFacts(TypedDict):
    scale: int
    """That of the largest component."""
    lag: int
    """By how many scales the finest-resolved component is behind that one."""
    level: tuple[int, float, float]
    """The count, stability and resolution."""
    clarity: float | None


def scan_and_nest(run: Run, search: Search) -> Facts:
    variants = [search, search._replace(is_tempered=True)][: 1 + search.graph.weighted]
    scans: list[ScanFacts] = run.round("scan", _scan_part, variants)
    best = int(np.argmax([scan["saving"] for scan in scans if scan]))
    search, n_scales = variants[best], scans[best]["n_scales"]
    choose = _count_part if search.n_communities else _pick_part
    pick = cast(PickFacts, run.once("pick", choose, search, n_scales))
    scale, stride = pick["scale"], 1 + scans[best]["is_large"]
    sides = [range(scale - stride, -1, -stride), range(scale + 1, n_scales + pick["lag"])]
    nested = run.round("nest", _nest_part, sides, search, n_scales)
    picked = Draft(("pick", 0, "membership"), *pick["level"])
    drafts = [
        Draft(("nest", side, name), *level)
        for side, facts in enumerate(nested)
        for name, level in facts["levels"].items()
    ]
    summary = publish(run, search.graph, [*drafts, picked], picked)
    run.release("scan", "pick", "nest")
    return summary | {"clarity": pick["clarity"]}


def _scan_part(search: Search) -> Iterator[tuple[str, Any]]:
    """Nothing, for the tempered variant of weights that need no tempering."""
    plain = search._replace(is_tempered=False).prepared().network
    if search.is_tempered and search.prepared().network is plain:
        return
    scanner, rows, scored = search.resolution_scan("scan"), [], None
    network, table = search._replace(guide=None).prepared()  # A guide's weights are no evidence.
    for scale, (membership, quotient) in enumerate(scanner.scan()):
        yield str(scale), membership
        if quotient is not scored:
            links = (network.contracted(membership) if search.guide else quotient).links
            fit = Fit.of(network, membership, table, strengths(links))
            locality = localities(links, owner_of(membership, table.row), table)
            row, scored = (fit.savings, fit.modularities, fit.effective_counts, locality), quotient
        rows.append(np.array(row, np.float32))
    scores = ScanScores(*np.stack(rows, axis=1))
    yield from scores._asdict().items()
    yield "saving", float(scores.at(scores.shortest()).savings.sum())
    yield from {"n_scales": len(rows), "is_large": scanner.is_large}.items()


def _pick_part(search: Search, n_scales: int) -> Part:
    """Each component's best level, improved by what independent scans have found."""
    scanner, (network, table) = search.resolution_scan("pick"), search.prepared()
    scores = ScanScores(
        *(search.store.read("scan", search.variant, name) for name in ScanScores._fields)
    )
    node_shares, main = table.n_nodes / max(table.n_nodes.sum(), 1), int(table.n_nodes.argmax())
    may_split = (scores.savings.max(axis=0) > 0) | (node_shares > 0.5)
    may_split[0] = False
    rivals = Rivals(scanner, int(scores.well_described()[0][may_split].min(initial=n_scales - 1)))

    def agreement_at(scale: int) -> Array:
        return rivals.agreements(search.scanned(scale), np.full(len(may_split), scale)).mean(axis=0)

    scales, clarities = pick_scales(scores, may_split, agreement_at)
    is_split = may_split & is_worth_splitting(clarities, node_shares)
    is_split &= scores.at(scales).modularities > 1e-9
    scales[~is_split] = scales[main]
    membership = table.combined(search.scanned, scales)
    stabilities = np.where(is_split, rivals.agreements(membership, scales).max(axis=0), 1)
    at_pick = scanner.shifted(scales - scales[main])
    for rival in rivals.at(scales):
        membership = at_pick.improved(membership, rival, scales[main])
    membership = network.connected(np.where(is_split[table.row], membership, np.int32(-1)))

    clarities = np.where(is_split, clarities, clarity_when_whole(table))
    stability = 1 - float(node_shares @ (1 - stabilities))
    level = [count(membership), stability, scanner.resolution(scales[main])]
    return _picked(membership, scales, main, level) | {"clarity": float(node_shares @ clarities)}


def _picked(membership: Array, scales: Array, main: int, level: list[Any]) -> Facts:
    """A level's resolution is the `main` component's, and those of the others are in proportion."""
    shifts = scales - scales[main]
    return {
        "membership": membership,
        "shifts": shifts,
        "scale": int(scales[main]),
        "lag": -int(shifts.min()),
        "level": level,
    }


def _count_part(search: Search, n_scales: int) -> Part:
    """The best partition into `n_communities` that can be made from one of the scan's."""
    scanner, wanted = search.resolution_scan("pick"), search.n_communities or 1
    network, table = search.prepared()

    def settled(start: Array, scale: int) -> Array:
        membership = reduced(scanner.network, start, wanted, 1.0)
        penalty = min(Fit.of(network, membership, table).resolution, scanner.resolution(scale))
        return moved(scanner.network, membership, penalty, scanner.random, MAX_SWEEPS, True)

    attempts, least = [], wanted
    for scale in range(n_scales - 1, -2, -1):
        start = search.scanned(scale) if scale >= 0 else singletons(search.graph.n_nodes)
        if count(start) >= least:
            least, membership = count(start) + 1, settled(start, scale)
            attempts.append((Fit.of(network, membership, table), scale, membership))
            if Fit.of(network, start, table).effective_count > 3 * wanted:
                break
    fits = [fit for fit, _, _ in attempts]
    best = best_of_equal_count([fit.saving for fit in fits], [fit.effective_count for fit in fits])
    _, scale, membership = attempts[best]
    rival, _ = next(scanner.scan(max(scale, 0)))
    level = [wanted, adjusted_rand(membership, settled(rival, scale)), scanner.resolution(scale)]
    return _picked(membership, np.array([max(scale, 0)]), 0, level) | {"clarity": None}


def _nest_part(search: Search, n_scales: int, scales: range) -> Iterator[tuple[str, Any]]:
    """The levels on one side of the pick. The scan, which took another route, checks each."""
    shifts, levels = search.store.read("pick", 0, "shifts"), {}
    scanner = search.resolution_scan(f"nest {scales.step}").shifted(shifts)
    nested = scanner.coarser if scales.step > 0 else scanner.finer
    picked = read_membership(search.store, search.graph, ("pick", 0, "membership"))
    for scale, membership in zip(scales, nested(picked, scales), strict=True):
        yield str(scale), membership
        own_scales = np.clip(scale + shifts, 0, n_scales - 1)
        stability = adjusted_rand(membership, scanner.table.combined(search.scanned, own_scales))
        levels[str(scale)] = [count(membership), stability, scanner.resolution(scale)]
    yield "levels", levels
