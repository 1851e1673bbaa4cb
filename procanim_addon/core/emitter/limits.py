def needs(settings, frames):
    return 0, 0
def check(inputs):
    pass
