"""The emitter: particles that a source emits, forces move and colliders deflect."""
