"""What a file may ask for. Each limit is checked before the memory for it is taken."""

from distgw.core.errors import LimitError
from distgw.graph.build.assemble import MAX_NODES

LONGEST_LINE = 64 << 20
DEEPEST_NESTING = 32
MAX_ATTRIBUTES = 256
MAX_UNMENTIONED_NODES = 10_000_000


def check_line_length(name: str, length: int) -> None:
    if length > LONGEST_LINE:
        raise LimitError(
            f"{name} has a line of over {LONGEST_LINE >> 20} MiB, which is the limit. "
            "Check that it is a text file, and that every quote in it is closed."
        )


def check_nesting(name: str, depth: int) -> None:
    if depth > DEEPEST_NESTING:
        raise LimitError(
            f"{name} nests over {DEEPEST_NESTING} levels deep, which is the limit. "
            "Save it again with plain attributes."
        )


def check_declared_nodes(name: str, n_nodes: int, most_mentioned: int) -> None:
    """Refuse a count of nodes far beyond the `most_mentioned` that the file has room to name."""
    if n_nodes > MAX_NODES:
        raise LimitError(f"{name} declares {n_nodes:,} nodes, and the limit is {MAX_NODES:,}.")
    if n_nodes > most_mentioned + MAX_UNMENTIONED_NODES:
        raise LimitError(
            f"{name} declares {n_nodes:,} nodes and can name at most {most_mentioned:,}. The limit "
            f"is {MAX_UNMENTIONED_NODES:,} more. Mend the count, or save the edges as a list."
        )


def check_attributes(name: str, count: int) -> None:
    if count > MAX_ATTRIBUTES:
        raise LimitError(
            f"{name} has over {MAX_ATTRIBUTES} attributes, which is the limit. "
            "Save it again with those that you need."
        )
