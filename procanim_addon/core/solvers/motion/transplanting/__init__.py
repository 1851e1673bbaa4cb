"""Transplants: one clip's arms or upper body on another's legs."""
