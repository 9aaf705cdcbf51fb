import reflectfb as fb


def round_trips(value):
    return fb.decode(type(value), fb.encode(value)) == value
