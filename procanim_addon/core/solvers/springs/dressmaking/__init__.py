"""Makes garments of panels. docs/methods/dressmaking.md gives the method.

`sewing` closes seams, `rest_lengths` shrinks cloth, and `painting` varies its material.
"""
