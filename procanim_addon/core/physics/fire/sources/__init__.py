"""Sources: the objects that give a gas smoke, fuel and heat. See docs/methods/sources.md."""
