"""TFLite's tensors, with their quantization and sparsity."""

import enum

import reflectfb as fb


@fb.enum(fb.int8)
class TensorType(enum.IntEnum):
    FLOAT32 = 0
    FLOAT16 = 1
    INT32 = 2
    UINT8 = 3
    INT64 = 4
    STRING = 5
    BOOL = 6
    INT16 = 7
    COMPLEX64 = 8
    INT8 = 9
    FLOAT64 = 10
    COMPLEX128 = 11
    UINT64 = 12
    RESOURCE = 13
    VARIANT = 14
    UINT32 = 15
    UINT16 = 16
    INT4 = 17
    BFLOAT16 = 18
    INT2 = 19
    UINT4 = 20
    FLOAT8_E4M3FN = 21
    FLOAT8_E5M2 = 22


@fb.table
class CustomQuantization:
    custom: bytes | None = fb.field(default=None, force_align=16)


@fb.table
class BlockwiseQuantization:
    scales: fb.int32 = 0
    zero_points: fb.int32 = 0
    block_size: fb.int32 = 0


@fb.table
class MultiAxisQuantization:
    scales: fb.int32 = 0
    zero_points: fb.int32 = 0
    block_size: fb.int32 = 0
    quantized_dimensions: list[fb.int32] | None = None


class QuantizationDetails(fb.Union):
    custom_quantization: CustomQuantization = fb.member(schema_name="CustomQuantization")
    blockwise_quantization: BlockwiseQuantization = fb.member(schema_name="BlockwiseQuantization")
    multi_axis_quantization: MultiAxisQuantization = fb.member(schema_name="MultiAxisQuantization")


@fb.table
class QuantizationParameters:
    min: list[fb.float32] | None = None
    max: list[fb.float32] | None = None
    scale: list[fb.float32] | None = None
    zero_point: list[fb.int64] | None = None
    details: QuantizationDetails | None = None
    quantized_dimension: fb.int32 = 0


@fb.enum(fb.int8)
class DimensionType(enum.IntEnum):
    DENSE = 0
    SPARSE_CSR = 1


@fb.table
class Int32Vector:
    values: list[fb.int32] | None = None


@fb.table
class Uint16Vector:
    values: list[fb.uint16] | None = fb.field(default=None, force_align=4)


@fb.table
class Uint8Vector:
    values: bytes | None = fb.field(default=None, force_align=4)


class SparseIndexVector(fb.Union):
    int32vector: Int32Vector = fb.member(schema_name="Int32Vector")
    uint16vector: Uint16Vector = fb.member(schema_name="Uint16Vector")
    uint8vector: Uint8Vector = fb.member(schema_name="Uint8Vector")


@fb.table
class DimensionMetadata:
    format: DimensionType = DimensionType.DENSE
    dense_size: fb.int32 = 0
    array_segments: SparseIndexVector | None = None
    array_indices: SparseIndexVector | None = None


@fb.table
class SparsityParameters:
    traversal_order: list[fb.int32] | None = None
    block_map: list[fb.int32] | None = None
    dim_metadata: list[DimensionMetadata] | None = None


@fb.table
class VariantSubType:
    shape: list[fb.int32] | None = None
    type: TensorType = TensorType.FLOAT32
    has_rank: bool = False


@fb.table
class Tensor:
    shape: list[fb.int32] | None = None
    type: TensorType = TensorType.FLOAT32
    buffer: fb.uint32 = 0
    name: str | None = None
    quantization: QuantizationParameters | None = None
    is_variable: bool = False
    sparsity: SparsityParameters | None = None
    shape_signature: list[fb.int32] | None = None
    has_rank: bool = False
    variant_tensors: list[VariantSubType] | None = None
    external_buffer: fb.uint32 = 0
