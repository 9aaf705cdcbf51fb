"""The other layers of MNN 1.2.0's `CaffeOp`."""

import enum

import reflectfb as fb

from .convolutions import QuantizedFloatParam
from .tensors import MNN_DATA_FORMAT, Blob, DataType, NetSource


@fb.enum(fb.int8)
class PoolType(enum.IntEnum):
    MAXPOOL = 0
    AVEPOOL = 1


@fb.enum(fb.int8)
class PoolPadType(enum.IntEnum):
    CAFFE = 0
    VALID = 1
    SAME = 2


@fb.enum(fb.int8)
class AvgPoolCountType(enum.IntEnum):
    DEFAULT = 0
    INCLUDE_PADDING = 1
    EXCLUDE_PADDING = 2


@fb.table
class Pool:
    padX: fb.int32 = 0
    padY: fb.int32 = 0
    isGlobal: bool = False
    kernelX: fb.int32 = 0
    kernelY: fb.int32 = 0
    strideX: fb.int32 = 0
    strideY: fb.int32 = 0
    type: PoolType = PoolType.MAXPOOL
    padType: PoolPadType = PoolPadType.CAFFE
    dataType: DataType = DataType.DT_FLOAT
    ceilModel: bool = True
    pads: list[fb.int32] | None = None
    countType: AvgPoolCountType = AvgPoolCountType.DEFAULT


@fb.table
class Pool3D:
    strides: list[fb.int32] | None = None
    kernels: list[fb.int32] | None = None
    pads: list[fb.int32] | None = None
    type: PoolType = PoolType.MAXPOOL
    padType: PoolPadType = PoolPadType.CAFFE
    isGlobal: bool = False


@fb.table
class Relu:
    slope: fb.float32 = 0.0


@fb.table
class Relu6:
    minValue: fb.float32 = 0.0
    maxValue: fb.float32 = 6.0


@fb.table
class PRelu:
    slopeCount: fb.int32 = 0
    slope: list[fb.float32] | None = None


@fb.table
class ELU:
    alpha: fb.float32 = 0.0


@fb.table
class LRN:
    regionType: fb.int32 = 0
    localSize: fb.int32 = 0
    alpha: fb.float32 = 0.0
    beta: fb.float32 = 0.0


@fb.table
class ArgMax:
    outMaxVal: fb.int32 = 0
    topK: fb.int32 = 0
    axis: fb.int32 = 0
    softmaxThreshold: fb.int32 = 0


@fb.table
class Axis:
    axis: fb.int32 = 0


@fb.table
class Input:
    dims: list[fb.int32] | None = None
    dtype: DataType = DataType.DT_FLOAT
    dformat: MNN_DATA_FORMAT = MNN_DATA_FORMAT.NC4HW4


@fb.table
class LSTM:
    outputCount: fb.int32 = 0
    weightSize: fb.int32 = 0
    clippingThreshold: fb.float32 = 0.0
    weightI: Blob | None = None
    weightH: Blob | None = None
    bias: Blob | None = None
    weightIQ: Blob | None = None
    weightIA: Blob | None = None
    quantScale: fb.float32 = 0.0


@fb.table
class Slice:
    axis: fb.int32 = 0
    slicePoints: list[fb.int32] | None = None
    sourceType: NetSource = NetSource.CAFFE


@fb.table
class BatchNorm:
    channels: fb.int32 = 0
    slopeData: list[fb.float32] | None = None
    meanData: list[fb.float32] | None = None
    varData: list[fb.float32] | None = None
    biasData: list[fb.float32] | None = None
    Adata: list[fb.float32] | None = None
    Bdata: list[fb.float32] | None = None
    epsilon: fb.float32 = 0.001


@fb.table
class Scale:
    channels: fb.int32 = 0
    scaleData: list[fb.float32] | None = None
    biasData: list[fb.float32] | None = None


@fb.enum(fb.int8)
class EltwiseType(enum.IntEnum):
    PROD = 0
    SUM = 1
    MAXIMUM = 2
    SUB = 3


@fb.table
class Eltwise:
    type: EltwiseType = EltwiseType.PROD
    coeff: list[fb.float32] | None = None


@fb.table
class Flatten:
    axis: fb.int32 = 0
    endAxis: fb.int32 = 0


@fb.table
class Permute:
    dims: list[fb.int32] | None = None


@fb.table
class Reshape:
    dims: list[fb.int32] | None = None
    dimType: MNN_DATA_FORMAT = MNN_DATA_FORMAT.NCHW


@fb.table
class DetectionOutput:
    classCount: fb.int32 = 0
    nmsThresholdold: fb.float32 = 0.0
    nmsTopK: fb.int32 = 0
    keepTopK: fb.int32 = 0
    confidenceThreshold: fb.float32 = 0.0
    shareLocation: fb.int32 = 0
    backgroundLable: fb.int32 = 0
    varianceEncodedTarget: fb.int32 = 0
    codeType: fb.int32 = 0
    objectnessScore: fb.float32 = 0.01


@fb.table
class RoiPooling:
    pooledWidth: fb.int32 = 0
    pooledHeight: fb.int32 = 0
    spatialScale: fb.float32 = 0.0


@fb.table
class Proposal:
    featStride: fb.int32 = 0
    baseSize: fb.int32 = 0
    preNmsTopN: fb.int32 = 0
    afterNmsTopN: fb.int32 = 0
    nmsThreshold: fb.float32 = 0.0
    minSize: fb.int32 = 0
    ratios: Blob | None = None
    scales: Blob | None = None
    anchors: Blob | None = None


@fb.enum(fb.int8)
class CoordinateTransformationMode(enum.IntEnum):
    NotSet = 0
    AlignCorners = 1
    HalfPixels = 2
    PytorchHalfPixels = 3
    Asymmetric = 4
    TensorflowHalfPixels = 5
    TensorflowCropAndResize = 6


@fb.table
class Interp:
    widthScale: fb.float32 = 0.0
    heightScale: fb.float32 = 0.0
    outputWidth: fb.int32 = 0
    outputHeight: fb.int32 = 0
    resizeType: fb.int32 = 0
    alignCorners: bool = False
    halfPixelCenters: bool = False
    widthOffset: fb.float32 = 0.0
    heightOffset: fb.float32 = 0.0
    cubicCoeffA: fb.float32 = -0.75
    ctm: CoordinateTransformationMode = CoordinateTransformationMode.NotSet


@fb.table
class Resize:
    xScale: fb.float32 = 0.0
    yScale: fb.float32 = 0.0


@fb.table
class PriorBox:
    minSizes: list[fb.float32] | None = None
    maxSizes: list[fb.float32] | None = None
    aspectRatios: list[fb.float32] | None = None
    variances: list[fb.float32] | None = None
    flip: bool = False
    clip: bool = False
    imageWidth: fb.int32 = 0
    imageHeight: fb.int32 = 0
    stepWidth: fb.int32 = 0
    stepHeight: fb.int32 = 0
    offset: fb.float32 = 0.0


@fb.table
class Normalize:
    acrossSpatial: fb.int32 = 0
    channelShared: fb.int32 = 0
    eps: fb.float32 = 0.0
    scale: list[fb.float32] | None = None


@fb.table
class EltwiseInt8:
    type: EltwiseType = EltwiseType.PROD
    inputQuan0: QuantizedFloatParam | None = None
    inputQuan1: QuantizedFloatParam | None = None
    outputQuan: QuantizedFloatParam | None = None
