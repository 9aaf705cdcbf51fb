"""Long fuzzing runs, what they check, and the inputs with which they found bugs."""
