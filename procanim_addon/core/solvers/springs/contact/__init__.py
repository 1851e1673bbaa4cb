"""Contact of springs with colliders, with themselves and with each other.

`world` puts the parts together, and docs/methods/contact.md gives the equations.

- Vertices meet primitives through tangent planes: `primitives` finds them and `planes` solves them.
- All else is *pairs*, a vertex near a face or an edge near an edge: `detection` lists them, `pairs`
  measures and solves them, and `impact_zones` stops those that would cross all the same.
- What has crossed is found by `crossings` and `inside`, and undone by `untangling`.
"""
