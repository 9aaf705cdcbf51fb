"""The options of TFLite's common operators.

The unions list only these, by explicit tags. Any other reads as `fb.UnknownMember`.
"""

import enum

import reflectfb as fb

from .tensors import TensorType


@fb.enum(fb.int8)
class Padding(enum.IntEnum):
    SAME = 0
    VALID = 1


@fb.enum(fb.int8)
class ActivationFunctionType(enum.IntEnum):
    NONE = 0
    RELU = 1
    RELU_N1_TO_1 = 2
    RELU6 = 3
    TANH = 4
    SIGN_BIT = 5


@fb.enum(fb.int8)
class FullyConnectedOptionsWeightsFormat(enum.IntEnum):
    DEFAULT = 0
    SHUFFLED4x16INT8 = 1


@fb.enum(fb.int8)
class CustomOptionsFormat(enum.IntEnum):
    FLEXBUFFERS = 0


@fb.table
class Conv2DOptions:
    padding: Padding = Padding.SAME
    stride_w: fb.int32 = 0
    stride_h: fb.int32 = 0
    fused_activation_function: ActivationFunctionType = ActivationFunctionType.NONE
    dilation_w_factor: fb.int32 = 1
    dilation_h_factor: fb.int32 = 1
    quantized_bias_type: TensorType = TensorType.FLOAT32


@fb.table
class DepthwiseConv2DOptions:
    padding: Padding = Padding.SAME
    stride_w: fb.int32 = 0
    stride_h: fb.int32 = 0
    depth_multiplier: fb.int32 = 0
    fused_activation_function: ActivationFunctionType = ActivationFunctionType.NONE
    dilation_w_factor: fb.int32 = 1
    dilation_h_factor: fb.int32 = 1


@fb.table
class Pool2DOptions:
    padding: Padding = Padding.SAME
    stride_w: fb.int32 = 0
    stride_h: fb.int32 = 0
    filter_width: fb.int32 = 0
    filter_height: fb.int32 = 0
    fused_activation_function: ActivationFunctionType = ActivationFunctionType.NONE


@fb.table
class FullyConnectedOptions:
    fused_activation_function: ActivationFunctionType = ActivationFunctionType.NONE
    weights_format: FullyConnectedOptionsWeightsFormat = FullyConnectedOptionsWeightsFormat.DEFAULT
    keep_num_dims: bool = False
    asymmetric_quantize_inputs: bool = False
    quantized_bias_type: TensorType = TensorType.FLOAT32


@fb.table
class SoftmaxOptions:
    beta: fb.float32 = 0.0


@fb.table
class ConcatenationOptions:
    axis: fb.int32 = 0
    fused_activation_function: ActivationFunctionType = ActivationFunctionType.NONE


@fb.table
class AddOptions:
    fused_activation_function: ActivationFunctionType = ActivationFunctionType.NONE
    pot_scale_int16: bool = True


@fb.table
class ResizeBilinearOptions:
    new_height: fb.int32 = fb.field(default=0, deprecated=True)
    new_width: fb.int32 = fb.field(default=0, deprecated=True)
    align_corners: bool = False
    half_pixel_centers: bool = False


@fb.table
class ReshapeOptions:
    new_shape: list[fb.int32] | None = None


@fb.table
class MulOptions:
    fused_activation_function: ActivationFunctionType = ActivationFunctionType.NONE


@fb.table
class PadOptions:
    pass


@fb.table
class GatherOptions:
    axis: fb.int32 = 0
    batch_dims: fb.int32 = 0


@fb.table
class TransposeOptions:
    pass


@fb.table
class ReducerOptions:
    keep_dims: bool = False


@fb.table
class SubOptions:
    fused_activation_function: ActivationFunctionType = ActivationFunctionType.NONE
    pot_scale_int16: bool = True


@fb.table
class DivOptions:
    fused_activation_function: ActivationFunctionType = ActivationFunctionType.NONE


@fb.table
class SqueezeOptions:
    squeeze_dims: list[fb.int32] | None = None


@fb.table
class StridedSliceOptions:
    begin_mask: fb.int32 = 0
    end_mask: fb.int32 = 0
    ellipsis_mask: fb.int32 = 0
    new_axis_mask: fb.int32 = 0
    shrink_axis_mask: fb.int32 = 0
    offset: bool = False


@fb.table
class UnidirectionalSequenceLSTMOptions:
    fused_activation_function: ActivationFunctionType = ActivationFunctionType.NONE
    cell_clip: fb.float32 = 0.0
    proj_clip: fb.float32 = 0.0
    time_major: bool = False
    asymmetric_quantize_inputs: bool = False
    diagonal_recurrent_tensors: bool = False


@fb.table
class WhileOptions:
    cond_subgraph_index: fb.int32 = 0
    body_subgraph_index: fb.int32 = 0


@fb.table
class DepthToSpaceOptions:
    block_size: fb.int32 = 0


@fb.table
class SelectV2Options:
    pass


@fb.table
class BatchMatMulOptions:
    adj_x: bool = False
    adj_y: bool = False
    asymmetric_quantize_inputs: bool = False


@fb.table
class StableHLOCompositeOptions:
    name: str | None = None
    decomposition_subgraph_index: fb.int32 = 0
    composite_attributes: bytes | None = None
    composite_attributes_format: CustomOptionsFormat = CustomOptionsFormat.FLEXBUFFERS
    version: fb.int32 = 0


class BuiltinOptions(fb.Union):
    conv2d: Conv2DOptions = fb.member(tag=1, schema_name="Conv2DOptions")
    depthwise_conv2d: DepthwiseConv2DOptions = fb.member(
        tag=2, schema_name="DepthwiseConv2DOptions"
    )
    pool2d: Pool2DOptions = fb.member(tag=5, schema_name="Pool2DOptions")
    fully_connected: FullyConnectedOptions = fb.member(tag=8, schema_name="FullyConnectedOptions")
    softmax: SoftmaxOptions = fb.member(tag=9, schema_name="SoftmaxOptions")
    concatenation: ConcatenationOptions = fb.member(tag=10, schema_name="ConcatenationOptions")
    add: AddOptions = fb.member(tag=11, schema_name="AddOptions")
    resize_bilinear: ResizeBilinearOptions = fb.member(tag=15, schema_name="ResizeBilinearOptions")
    reshape: ReshapeOptions = fb.member(tag=17, schema_name="ReshapeOptions")
    mul: MulOptions = fb.member(tag=21, schema_name="MulOptions")
    pad: PadOptions = fb.member(tag=22, schema_name="PadOptions")
    gather: GatherOptions = fb.member(tag=23, schema_name="GatherOptions")
    transpose: TransposeOptions = fb.member(tag=26, schema_name="TransposeOptions")
    reducer: ReducerOptions = fb.member(tag=27, schema_name="ReducerOptions")
    sub: SubOptions = fb.member(tag=28, schema_name="SubOptions")
    div: DivOptions = fb.member(tag=29, schema_name="DivOptions")
    squeeze: SqueezeOptions = fb.member(tag=30, schema_name="SqueezeOptions")
    strided_slice: StridedSliceOptions = fb.member(tag=32, schema_name="StridedSliceOptions")
    unidirectional_sequence_lstm: UnidirectionalSequenceLSTMOptions = fb.member(
        tag=71, schema_name="UnidirectionalSequenceLSTMOptions"
    )
    while_: WhileOptions = fb.member(tag=93, schema_name="WhileOptions")
    depth_to_space: DepthToSpaceOptions = fb.member(tag=94, schema_name="DepthToSpaceOptions")
    select_v2: SelectV2Options = fb.member(tag=98, schema_name="SelectV2Options")
    batch_mat_mul: BatchMatMulOptions = fb.member(tag=101, schema_name="BatchMatMulOptions")


class BuiltinOptions2(fb.Union):
    stable_hlo_composite: StableHLOCompositeOptions = fb.member(
        tag=21, schema_name="StableHLOCompositeOptions"
    )
