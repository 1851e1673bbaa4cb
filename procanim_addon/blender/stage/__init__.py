def set_up_scene(*a):
    pass


def dress(*a):
    pass
