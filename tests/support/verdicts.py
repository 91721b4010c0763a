"""An assertion's outcome as a value."""


def passes(check, *arguments):
    try:
        check(*arguments)
    except AssertionError:
        return False
    return True
