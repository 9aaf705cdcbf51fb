"""TFLite's graph: a `.tflite` file is one `Model`."""

import reflectfb as fb

from .operators import BuiltinOperator
from .options import BuiltinOptions, BuiltinOptions2, CustomOptionsFormat
from .tensors import Tensor


@fb.table
class OperatorCode:
    """Old runtimes read the one-byte code, so the operator is the larger of the two codes."""

    deprecated_builtin_code: fb.int8 = 0
    custom_code: str | None = None
    version: fb.int32 = 1
    builtin_code: BuiltinOperator = BuiltinOperator.ADD


@fb.table
class Operator:
    opcode_index: fb.uint32 = 0
    inputs: list[fb.int32] = fb.field(factory=list)
    outputs: list[fb.int32] = fb.field(factory=list)
    builtin_options: BuiltinOptions | None = None
    custom_options: bytes | None = None
    custom_options_format: CustomOptionsFormat = CustomOptionsFormat.FLEXBUFFERS
    mutating_variable_inputs: list[bool] | None = None
    intermediates: list[fb.int32] | None = None
    large_custom_options_offset: fb.uint64 = 0
    large_custom_options_size: fb.uint64 = 0
    builtin_options_2: BuiltinOptions2 | None = None
    debug_metadata_index: fb.int32 = -1


@fb.table
class SubGraph:
    tensors: list[Tensor] = fb.field(factory=list)
    inputs: list[fb.int32] | None = None
    outputs: list[fb.int32] | None = None
    operators: list[Operator] = fb.field(factory=list)
    name: str | None = None
    debug_metadata_index: fb.int32 = -1


@fb.table
class Buffer:
    """A tensor's bytes: in `data`, or after the FlatBuffer at the file position `offset`."""

    data: bytes | None = fb.field(default=None, force_align=16)
    offset: fb.uint64 = 0
    size: fb.uint64 = 0


@fb.table
class ExternalBufferGroup:
    name: str | None = None


@fb.table
class ExternalBuffer:
    id: fb.uint32 = 0
    group: fb.uint32 = 0
    offset: fb.uint64 = 0
    length: fb.uint64 = 0
    packing: str | None = None


@fb.table
class Metadata:
    name: str | None = None
    buffer: fb.uint32 = 0


@fb.table
class TensorMap:
    name: str | None = None
    tensor_index: fb.uint32 = 0


@fb.table
class SignatureDef:
    inputs: list[TensorMap] | None = None
    outputs: list[TensorMap] | None = None
    signature_key: str | None = None
    deprecated_tag: str | None = fb.field(default=None, deprecated=True)
    subgraph_index: fb.uint32 = 0


@fb.table(identifier="TFL3")
class Model:
    version: fb.uint32 = 0
    operator_codes: list[OperatorCode] = fb.field(factory=list)
    subgraphs: list[SubGraph] = fb.field(factory=list)
    description: str | None = None
    buffers: list[Buffer] = fb.field(factory=list)
    metadata_buffer: list[fb.int32] | None = None
    metadata: list[Metadata] | None = None
    signature_defs: list[SignatureDef] | None = None
    external_buffer_groups: list[ExternalBufferGroup] | None = None
    external_buffers: list[ExternalBuffer] | None = None
