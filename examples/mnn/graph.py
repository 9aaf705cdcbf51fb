"""MNN's graph: an `.mnn` file is one `Net`.

Explicit ids and tags declare only a part of the format. Decode with `strict=True` before a
rewrite, so that a file which uses the rest is refused and not silently cut down.
"""

import enum

import reflectfb as fb

from . import convolutions, layers
from .op_types import OpType
from .tensors import MNN_DATA_FORMAT, Blob, NetSource, TensorConvertInfo


@fb.enum(fb.int8)
class ForwardType(enum.IntEnum):
    CPU = 0
    METAL = 1
    OPENCL = 2
    OPENGLES = 3
    VULKAN = 4


@fb.enum(fb.int8)
class Usage(enum.IntEnum):
    INFERENCE = 0
    TRAIN = 1
    INFERENCE_STATIC = 2


class OpParameter(fb.Union):
    arg_max: layers.ArgMax = fb.member(tag=2, schema_name="ArgMax")
    axis: layers.Axis = fb.member(tag=4, schema_name="Axis")
    batch_norm: layers.BatchNorm = fb.member(tag=5, schema_name="BatchNorm")
    blob: Blob = fb.member(tag=7, schema_name="Blob")
    convolution2d: convolutions.Convolution2D = fb.member(tag=9, schema_name="Convolution2D")
    detection_output: layers.DetectionOutput = fb.member(tag=13, schema_name="DetectionOutput")
    eltwise: layers.Eltwise = fb.member(tag=14, schema_name="Eltwise")
    flatten: layers.Flatten = fb.member(tag=17, schema_name="Flatten")
    inner_product: convolutions.InnerProduct = fb.member(tag=20, schema_name="InnerProduct")
    input: layers.Input = fb.member(tag=21, schema_name="Input")
    interp: layers.Interp = fb.member(tag=22, schema_name="Interp")
    lrn: layers.LRN = fb.member(tag=23, schema_name="LRN")
    lstm: layers.LSTM = fb.member(tag=24, schema_name="LSTM")
    normalize: layers.Normalize = fb.member(tag=27, schema_name="Normalize")
    permute: layers.Permute = fb.member(tag=29, schema_name="Permute")
    pool: layers.Pool = fb.member(tag=31, schema_name="Pool")
    prelu: layers.PRelu = fb.member(tag=32, schema_name="PRelu")
    prior_box: layers.PriorBox = fb.member(tag=33, schema_name="PriorBox")
    proposal: layers.Proposal = fb.member(tag=34, schema_name="Proposal")
    relu: layers.Relu = fb.member(tag=51, schema_name="Relu")
    relu6: layers.Relu6 = fb.member(tag=52, schema_name="Relu6")
    reshape: layers.Reshape = fb.member(tag=55, schema_name="Reshape")
    resize: layers.Resize = fb.member(tag=56, schema_name="Resize")
    roi_pooling: layers.RoiPooling = fb.member(tag=57, schema_name="RoiPooling")
    scale: layers.Scale = fb.member(tag=58, schema_name="Scale")
    slice: layers.Slice = fb.member(tag=61, schema_name="Slice")
    tensor_convert_info: TensorConvertInfo = fb.member(tag=66, schema_name="TensorConvertInfo")
    quantized_float: convolutions.QuantizedFloatParam = fb.member(
        tag=74, schema_name="QuantizedFloatParam"
    )
    eltwise_int8: layers.EltwiseInt8 = fb.member(tag=76, schema_name="EltwiseInt8")
    pool3d: layers.Pool3D = fb.member(tag=79, schema_name="Pool3D")
    convolution3d: convolutions.Convolution3D = fb.member(tag=80, schema_name="Convolution3D")
    elu: layers.ELU = fb.member(tag=81, schema_name="ELU")


@fb.table
class Op:
    inputIndexes: list[fb.int32] | None = None
    main: OpParameter | None = None
    name: str | None = None
    outputIndexes: list[fb.int32] | None = None
    type: OpType = OpType.AbsVal
    defaultDimentionFormat: MNN_DATA_FORMAT = MNN_DATA_FORMAT.NHWC


@fb.table
class Net:
    bizCode: str | None = fb.field(id=0, default=None)
    oplists: list[Op] = fb.field(id=3, factory=list)
    outputName: list[str] | None = fb.field(id=4, default=None)
    preferForwardType: ForwardType = fb.field(id=5, default=ForwardType.CPU)
    sourceType: NetSource = fb.field(id=6, default=NetSource.CAFFE)
    tensorName: list[str] | None = fb.field(id=7, default=None)
    tensorNumber: fb.int32 = fb.field(id=8, default=0)
    usage: Usage = fb.field(id=9, default=Usage.INFERENCE)
