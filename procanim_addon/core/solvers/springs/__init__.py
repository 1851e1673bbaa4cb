"""Mass-spring systems: cloth, jelly, rope, hair and grass.

Start at `solver`, which cuts a frame into steps, and `xpbd`, which is one substep. Each object is
a `member.Member`, with a `body.Body`, that one's `model.Model`, and a `state.State`. The features
have packages of their own: `contact`, `cuts`, `dressmaking`, `strands` and `tearing`.
"""
