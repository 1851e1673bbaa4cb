"""What all characters share: skeletons, clips, and how they are imported and understood."""
