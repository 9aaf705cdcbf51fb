"""The mutator, by each of its three ways in."""
