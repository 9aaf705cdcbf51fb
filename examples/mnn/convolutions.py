"""The convolutions and dense layers of MNN 1.2.0's `CaffeOp`, with their quantization."""

import enum

import reflectfb as fb

from .tensors import Attribute


@fb.enum(fb.int8)
class PadMode(enum.IntEnum):
    CAFFE = 0
    VALID = 1
    SAME = 2


@fb.table
class Convolution2DCommon:
    padX: fb.int32 = 0
    padY: fb.int32 = 0
    kernelX: fb.int32 = 1
    kernelY: fb.int32 = 1
    strideX: fb.int32 = 1
    strideY: fb.int32 = 1
    dilateX: fb.int32 = 1
    dilateY: fb.int32 = 1
    padMode: PadMode = PadMode.CAFFE
    group: fb.int32 = 1
    outputCount: fb.int32 = 0
    inputCount: fb.int32 = 0
    relu: bool = False
    relu6: bool = False
    pads: list[fb.int32] | None = None
    outPads: list[fb.int32] | None = None
    hasOutputShape: bool = False


@fb.table
class Convolution3DCommon:
    dilates: list[fb.int32] | None = None
    strides: list[fb.int32] | None = None
    kernels: list[fb.int32] | None = None
    pads: list[fb.int32] | None = None
    padMode: PadMode = PadMode.CAFFE
    inputCount: fb.int32 = 0
    outputCount: fb.int32 = 0
    relu: bool = False
    relu6: bool = False


@fb.enum(fb.int8)
class SparseAlgo(enum.IntEnum):
    RANDOM = 0
    SIMD_OC = 1


@fb.table
class SparseCommon:
    method: SparseAlgo = SparseAlgo.RANDOM
    args: list[Attribute] | None = None


@fb.table
class IDSTQuan:
    buffer: list[fb.int8] | None = None
    alpha: list[fb.float32] | None = None
    type: fb.int32 = 0
    useInt32: bool = False
    quantScale: fb.float32 = 0.0
    scaleIn: fb.float32 = 0.0
    scaleOut: fb.float32 = 0.0
    aMax: fb.int32 = 0
    aMin: fb.int32 = 0
    readType: fb.int32 = 0
    has_scaleInt: bool = False


@fb.enum(fb.int8)
class QuantizeAlgo(enum.IntEnum):
    DEFAULT = 0
    OVERFLOW_AWARE = 1
    WINOGRAD_AWARE = 2


@fb.table
class QuantizedFloatParam:
    weight: list[fb.int8] | None = None
    bias: list[fb.int32] | None = None
    scale: list[fb.float32] | None = None
    tensorScale: list[fb.float32] | None = None
    method: QuantizeAlgo = QuantizeAlgo.DEFAULT
    nbits: fb.int32 = 8
    zeroPoint: fb.int8 = 0
    outputZeroPoint: fb.int8 = 0
    clampMin: fb.int8 = -128
    clampMax: fb.int8 = 127


@fb.table
class Convolution2D:
    common: Convolution2DCommon | None = None
    weight: list[fb.float32] | None = None
    bias: list[fb.float32] | None = None
    quanParameter: IDSTQuan | None = None
    symmetricQuan: QuantizedFloatParam | None = None
    sparseParameter: SparseCommon | None = None


@fb.table
class Convolution3D:
    common: Convolution3DCommon | None = None
    weight: list[fb.float32] | None = None
    bias: list[fb.float32] | None = None


@fb.table
class InnerProduct:
    outputCount: fb.int32 = 0
    biasTerm: fb.int32 = 0
    weightSize: fb.int32 = 0
    weight: list[fb.float32] | None = None
    bias: list[fb.float32] | None = None
    axis: fb.int32 = 0
    transpose: bool = False
    quanParameter: IDSTQuan | None = None
