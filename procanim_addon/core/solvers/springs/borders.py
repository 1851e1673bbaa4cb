"""The binary tree in which patches are joined again, as in nested dissection.

Its leaves are the patches. Each other node is the *border* between the two halves of a run of
patches, and has the constraints that span those halves and nothing else. The thread that finishes
the second half goes on to the border. So borders are solved side by side, mostly by the core that
has their rows, and in an order that no result depends on.

Nodes are numbered from left to right: of n patches, patch p is node 2 p + 1, and the border before
it node 2 p. Node 2 n, the *seams*, follows the root, and has whatever fits nowhere else.
"""

from __future__ import annotations

import numpy as np

from ...compute import spin_barrier
from ...compute.jit import bare_helper


def node_over(low: int, high: int) -> int:
    """Return the lowest node above the patches from `low` to `high`."""
    if low == high:
        return 2 * low + 1
    while high & (high - 1) > low:
        high &= high - 1
    return 2 * high


compiled_node_over = bare_helper(node_over)


@bare_helper
def climb(arrivals: np.ndarray, first_slot: int, round_number: int, node: int, patches: int) -> int:
    """Report a node as done, and return the one that this thread must do next, or 0.

    `arrivals` is a `spin_barrier` with a task for each of the patches, from `first_slot` on.
    """
    if node == 2 * patches:
        return 0
    size = node & -node  # How many patches fit under it.
    while size < patches:
        node, size = (node - size) | 2 * size, 2 * size
        if node < 2 * patches:  # Or it has only a first half.
            return 0 if spin_barrier.claim(arrivals, first_slot + node // 2, round_number) else node
    return 2 * patches
