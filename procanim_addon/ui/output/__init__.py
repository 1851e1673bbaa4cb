"""The Render Video and Publish panels."""
