"""Tears cloth. docs/methods/tearing.md gives the method.

`fracture` decides where it rips, `splitting` cuts the mesh there, and `rip_format` is the cache's
table of rips.
"""
