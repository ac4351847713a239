"""Sizes in bytes. Each unit is 1,024 of the one before."""

KB, MB, GB, TB = 2**10, 2**20, 2**30, 2**40
UNITS = {"TB": TB, "GB": GB, "MB": MB, "KB": KB}


def in_largest_unit(size: float) -> tuple[float, str]:
    return next(((size / each, unit) for unit, each in UNITS.items() if size >= each), (size, "bytes"))
