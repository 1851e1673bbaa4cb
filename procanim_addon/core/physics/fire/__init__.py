"""Fire and smoke in a gas, as explosions and smoke share them. See docs/methods/gas.md."""
