"""Spring-connected systems: cloth, jelly, rope, hair and grass."""
