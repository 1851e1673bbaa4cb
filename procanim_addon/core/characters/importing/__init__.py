"""The part of importing clips that needs no Blender: checks, finding bones, and retargeting."""
