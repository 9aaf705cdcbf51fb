"""TFLite models: built, edited, patched in place and rewritten."""
