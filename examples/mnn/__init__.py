"""MNN models, through declared classes and through type tables."""
