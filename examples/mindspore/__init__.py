"""MindSpore Lite models through loaded schemas, and its GPU cache through classes."""
