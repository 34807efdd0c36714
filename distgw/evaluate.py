"""Scores of communities, and studies that compare methods."""

from distgw.community.evaluation.expansion import expansion
from distgw.community.evaluation.scores import ari, conductance, f1, modularity, nmi, scores
from distgw.community.evaluation.study import link_prediction, study

__all__ = [
    "ari",
    "conductance",
    "expansion",
    "f1",
    "link_prediction",
    "modularity",
    "nmi",
    "scores",
    "study",
]
