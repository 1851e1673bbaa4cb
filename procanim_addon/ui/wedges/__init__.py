"""The Wedge panel and its operators."""
