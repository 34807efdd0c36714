"""Scores of communities, and studies that compare methods."""

from distgw.community.scores import ari, conductance, f1, modularity, nmi, scores
from distgw.community.study import link_prediction, study
from distgw.community.trials import expansion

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
