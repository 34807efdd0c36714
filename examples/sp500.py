"""The thesis's study of the S&P 500 (section 7.6), on daily prices from 2013 to 2018.

python examples/sp500.py FOLDER

The folder holds `prices.csv.xz` (date, ticker, close; from Cam Nugent's "S&P 500 stock data") and
`constituents-2018.csv` (Symbol, Sector; from Open Knowledge's "s-and-p-500-companies").
"""

import random
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import distgw as dg

LEARNED_BY, WATCHED_BY = "2015-02-04", "2017-01-30"


def returns(prices):
    return np.log(prices).diff().iloc[1:]


def beyond_market(prices):
    return returns(prices).sub(returns(prices).mean(axis=1), axis=0)


def groupings(graph, sectors):
    """Each company's group, three ways."""
    random.seed(0)  # igraph draws from here.
    peer = graph.to_igraph()
    leiden = peer.community_leiden("modularity", weights="weight", n_iterations=-1).membership
    found = {"distgw": dg.communities(graph).membership, "Leiden": leiden}
    return pd.DataFrame(found, graph.index).assign(sectors=sectors)


def agreement(prices, sectors):
    inputs = {"prices": prices, "returns": returns(prices), "beyond market": beyond_market(prices)}
    for name, series in inputs.items():
        groups = groupings(dg.series_graph(series), sectors)
        scores = {by: adjusted_rand_score(groups["sectors"], groups[by]) for by in groups}
        yield {"series": name, "distgw": scores["distgw"], "Leiden": scores["Leiden"]}


def link_prediction(graph, sectors, rng):
    """Hide edges. A pair's score is the density of seen edges between its two groups."""
    adjacency, upper = graph.to_scipy().toarray(), np.triu(np.ones((graph.n_nodes,) * 2, bool), 1)
    for share in (0.1, 0.2, 0.4, 0.6, 0.8):
        seen = adjacency * upper * (rng.random(adjacency.shape) < share)
        groups = groupings(dg.as_graph(seen + seen.T), sectors[graph.nodes].to_numpy())
        row, unseen = {"share of edges seen": share}, upper & (seen == 0)
        for by in groups:
            member = pd.get_dummies(groups[by]).to_numpy(float)
            mean = member / member.sum(axis=0)
            density = member @ (mean.T @ (seen + seen.T) @ mean) @ member.T
            row[by] = roc_auc_score(adjacency[unseen] > 0, density[unseen])
        yield row


def reversals(prices, group):
    """For each day of the test and each company: has it turned back towards its group?"""

    def lead(growth):
        return growth - growth.T.groupby(group).transform("mean").T

    before = lead(prices.loc[[WATCHED_BY]] / prices.loc[LEARNED_BY]).iloc[0]
    after = lead(prices.loc[WATCHED_BY:].iloc[1:] / prices.loc[WATCHED_BY])
    return after * before < 0


def unusual_companies(prices, sectors, rng):
    """Two years give the groups, the next two the unusual companies, and the last the test."""
    groups = groupings(dg.series_graph(beyond_market(prices.loc[:LEARNED_BY])), sectors)
    watched, curves, rows = beyond_market(prices.loc[LEARNED_BY:WATCHED_BY]), {}, []
    for by in groups:
        unusual, turned = dg.least_typical(watched, groups[by]).node, reversals(prices, groups[by])
        curves[by] = turned[unusual].mean(axis=1)
        early = turned.head(40).mean()
        by_chance = np.array([rng.choice(early, len(unusual), False).mean() for _ in range(5000)])
        rows.append(
            {
                "groups": by,
                "companies": len(unusual),
                "right in 40 days": early[unusual].mean(),
                "all companies": early.mean(),
                "p": (by_chance >= early[unusual].mean()).mean(),
                "right in the year": curves[by].mean(),
            }
        )
    return pd.DataFrame(rows), pd.DataFrame(curves).reset_index(drop=True)


if len(sys.argv) != 2:
    sys.exit(__doc__)
folder, rng = Path(sys.argv[1]), np.random.default_rng(0)
sectors = pd.read_csv(folder / "constituents-2018.csv", index_col="Symbol")["Sector"]
quotes = pd.read_csv(folder / "prices.csv.xz", parse_dates=["date"])
prices = quotes[quotes.ticker.isin(sectors.index)].pivot(index="date", columns="ticker")["close"]

links = pd.DataFrame(link_prediction(dg.series_graph(beyond_market(prices)), sectors, rng))
test, curves = unusual_companies(prices.dropna(axis="columns"), sectors, rng)
tables = {
    "Adjusted Rand index with the sectors": pd.DataFrame(agreement(prices, sectors)),
    "Link prediction, area under the ROC curve": links,
    "Do unusual companies turn back towards their group?": test,
}
for title, table in tables.items():
    print(title, table.round(3).to_string(index=False), "", sep="\n")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
links.plot(x="share of edges seen", ax=left, marker="o", ylabel="area under the ROC curve")
curves.plot(ax=right, xlabel="trading days into the test", ylabel="share that turned back")
right.axhline(0.5, color="black", linestyle="--")
figure.savefig("sp500.png", dpi=120)
