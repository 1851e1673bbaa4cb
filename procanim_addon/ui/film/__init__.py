"""The Film panel and its operators."""
