"""Runs benchmarks by name: `trees` for a module, `trees.one_tree` for one table, none for all."""

import argparse
import importlib
import pkgutil
from pathlib import Path

import pandas as pd

from benchmarks.harness import TABLES, threads


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--threads", type=int, default=1, help="for us and for the peers")
    arguments = parser.parse_args()
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    for name in arguments.names or [name for name in modules if not name.startswith("_")]:
        importlib.import_module(f"benchmarks.{name.partition('.')[0]}")
        for key, table in TABLES.items():
            if name in (key, key.partition(".")[0]):
                with threads(arguments.threads):
                    rows = pd.DataFrame(list(table()))
                print(f"\n## {key}\n{table.__doc__}\n")
                print(rows.to_markdown(index=False, floatfmt=".4g"), flush=True)


if __name__ == "__main__":
    main()
