"""Mass-spring systems: cloth, jelly, rope, hair and grass.

Start at `solver`, which cuts a frame into steps, and `xpbd`, which is one substep. They work on a
`model.Model` (built by `body`), a `state.State` and a `contacts.Contacts`.
"""
