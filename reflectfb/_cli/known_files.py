"""Tells a user who gave no --schema which one a file wants, going by its identifier."""

from __future__ import annotations

import os
from typing import Any

from .._layout.wire import IDENTIFIER_SIZE, OFFSET_SIZE
from .._runtime.size_prefixes import prefix_width
from .files import display_name, map_bytes
from .status import CommandError

_PUBLISHED = {
    b"TFL3": ("a TFLite model", "google-ai-edge/LiteRT", "tflite/converter/schema/schema.fbs"),
    b"M001": (
        "a TFLite model's metadata",
        "google-ai-edge/mediapipe",
        "mediapipe/tasks/metadata/metadata_schema.fbs",
    ),
    b"ET12": ("an ExecuTorch program", "pytorch/executorch", "schema/program.fbs"),
    b"FT01": (
        "a file of ExecuTorch's tensors",
        "pytorch/executorch",
        "extension/flat_tensor/serialize/flat_tensor.fbs",
    ),
    b"PTMF": (
        "a PyTorch mobile module",
        "pytorch/pytorch",
        "torch/csrc/jit/serialization/mobile_bytecode.fbs",
    ),
    b"MSL2": (
        "a MindSpore Lite model",
        "mindspore-ai/mindspore-lite",
        "mindspore-lite/schema/model.fbs",
    ),
    b"ORTM": (
        "an ONNX Runtime model",
        "microsoft/onnxruntime",
        "onnxruntime/core/flatbuffers/schema/ort.fbs",
    ),
    b"BFBS": ("a binary schema", "google/flatbuffers", "reflection/reflection.fbs"),
}
"""What each is, and the repository on GitHub and the path of its schema."""


def wanted_schema(path: str, data: Any, size_prefixed: bool) -> str | None:
    start = OFFSET_SIZE + (prefix_width(data, OFFSET_SIZE) if size_prefixed else 0)
    if not (found := _PUBLISHED.get(bytes(data[start : start + IDENTIFIER_SIZE]))):
        return None
    what, repository, schema = found
    where = f"https://github.com/{repository}"
    return f"{display_name(path)} is {what}; its schema is {schema} in {where}"


def schema_required(problem: str, path: str, size_prefixed: bool, offset: int = 0) -> CommandError:
    # To read a pipe might block.
    hint = os.path.isfile(path) and wanted_schema(path, map_bytes(path, offset), size_prefixed)
    return CommandError(f"{problem}\n{hint}" if hint else problem)
