"""Properties of reflectfb itself, over random schemas, values and buffers."""
