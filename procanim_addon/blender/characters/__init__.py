"""What all characters share in Blender: armatures, their clips, and the mannequin."""
