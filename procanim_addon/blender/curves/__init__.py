"""Curve types on F-curves, stored as Blender's own keys and handles.

A type that interpolates its control points uses the channel's keys for them. Any other type keeps
them on a *companion* F-curve, and the channel's keys are generated. Each typed channel has a
*record* on its action, with its style and its original keys.
"""
