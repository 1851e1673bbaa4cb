"""Solves cloth of very many vertices in fewer and cheaper substeps.

Each substep begins with a *prelude* of bending and yarns. Only such cloth imports this package.
"""
