import reflectfb as fb


def round_trips(value):
    return fb.decode(type(value), fb.encode(value)) == value


def holder(hint, **options):
    """A table whose one field, `x`, has this annotation."""
    return fb.table(type("Holder", (), {"__annotations__": {"x": hint}, "x": fb.field(**options)}))
