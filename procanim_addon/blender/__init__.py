"""The half that talks to bpy: sampling scenes, playing caches and rendering."""
