"""Long fuzzing runs, and what they check."""
