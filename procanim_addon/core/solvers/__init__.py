"""The registry of kinds, and one package a kind. No kind imports another."""
