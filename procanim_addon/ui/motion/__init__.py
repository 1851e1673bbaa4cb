"""The panels and operators of character motion and its clips."""
