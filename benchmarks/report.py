"""Prints figures as Markdown tables."""


def table(title, header, rows):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def scaled(number, units):
    if number is None:
        return ""
    for unit in units:
        if number < 999.5 or unit is units[-1]:
            break
        number /= 1000
    return f"{number:.3g} {unit}"


def duration(seconds):
    return scaled(seconds and seconds * 1e9, ("ns", "µs", "ms", "s"))


def size(count):
    return scaled(count, ("B", "kB", "MB", "GB"))


def versus(seconds, ours):
    if seconds is None or seconds is ours:
        return duration(seconds)
    return f"{duration(seconds)} ({seconds / ours:.{0 if seconds > 10 * ours else 1}f}x)"
