"""Continuous collision of spheres with the scene's colliders, which every simulation shares.

A solver moves `scene.Colliders` to each step, fills a table of `sphere_rows` and calls
`swept_spheres.collide`. That pushes new spheres out of solids (`depenetration`), finds first hits
(`sweep`, over `primitives` and `mesh_sweep`, which gets its candidates from `mesh_search`) and
bounces or slides (`response`).

A mesh may change its topology between two frames (`frame_meshes`). So a solver ends each frame with
`Colliders.finish_frame`, which keeps its spheres on their side of the new mesh (`handover`).

Time within a step is a fraction from 0 to 1, during which every collider moves in straight lines.
"""
