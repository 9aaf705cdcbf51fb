"""PyTorch mobile bytecode, declared as classes."""
