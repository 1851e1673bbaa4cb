"""What importing needs that is not Blender's: files' checks, finding bones, and retargeting."""
