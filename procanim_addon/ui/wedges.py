"""The wedges panel."""


def register() -> None:
    pass


def unregister() -> None:
    pass


CLASSES: tuple[type, ...] = ()
