"""Makes garments of panels. docs/methods/dressmaking.md gives the method.

`sewing` closes seams, and `welding` joins them without crossings, by way of `piercings`.
`rest_lengths` shrinks cloth, and `painting` varies its material.
"""
