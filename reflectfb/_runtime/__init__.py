"""What the engines and every other back end share.

`plans` flattens the layout model into what a loop needs. The other modules hold the checks,
conversions and messages that are off the hot path, so that no two back ends disagree on them.
"""
