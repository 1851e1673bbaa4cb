"""Makes a burning gas repeat. docs/methods/closing.md gives the method."""
