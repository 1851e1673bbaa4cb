"""What is made from bakes: renders, films, wedges and published files."""
