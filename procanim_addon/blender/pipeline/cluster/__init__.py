"""Bakes and renders that are spread over a cluster."""
