"""Spatial queries, all on one BVH (`bvh`, `bvh_build`, `bvh_traversal`).

- Points: `point_bvh`, searched by `neighbours` and its fast path `knn`.
- Triangles: `triangle_bvh`, with inside and closest-surface tests in `mesh_queries`.
- Parts of moving meshes against each other: `broad_phase`.

`closest_points`, `hilbert`, `median_splits` and `watertight` need no tree.
"""
