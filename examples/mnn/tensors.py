"""MNN's tensors and attributes."""

import enum

import reflectfb as fb


@fb.enum(fb.int8)
class NetSource(enum.IntEnum):
    CAFFE = 0
    TENSORFLOW = 1
    TFLITE = 2
    ONNX = 3
    TORCH = 4


@fb.enum(fb.int32)
class DataType(enum.IntEnum):
    DT_INVALID = 0
    DT_FLOAT = 1
    DT_DOUBLE = 2
    DT_INT32 = 3
    DT_UINT8 = 4
    DT_INT16 = 5
    DT_INT8 = 6
    DT_STRING = 7
    DT_COMPLEX64 = 8
    DT_INT64 = 9
    DT_BOOL = 10
    DT_QINT8 = 11
    DT_QUINT8 = 12
    DT_QINT32 = 13
    DT_BFLOAT16 = 14
    DT_QINT16 = 15
    DT_QUINT16 = 16
    DT_UINT16 = 17
    DT_COMPLEX128 = 18
    DT_HALF = 19
    DT_RESOURCE = 20
    DT_VARIANT = 21


@fb.enum(fb.int8)
class MNN_DATA_FORMAT(enum.IntEnum):
    NCHW = 0
    NHWC = 1
    NC4HW4 = 2
    NHWC4 = 3
    UNKNOWN = 4


@fb.table
class Blob:
    dims: list[fb.int32] | None = None
    dataFormat: MNN_DATA_FORMAT = MNN_DATA_FORMAT.NCHW
    dataType: DataType = DataType.DT_FLOAT
    uint8s: bytes | None = None
    int8s: list[fb.int8] | None = None
    int32s: list[fb.int32] | None = None
    int64s: list[fb.int64] | None = None
    float32s: list[fb.float32] | None = None
    strings: list[str] | None = None


@fb.table
class ListValue:
    s: list[str] | None = None
    i: list[fb.int32] | None = None
    f: list[fb.float32] | None = None
    b: list[bool] | None = None
    type: list[DataType] | None = None


@fb.table
class Attribute:
    s: str | None = None
    i: fb.int32 = 0
    b: bool = False
    key: str = fb.field(key=True)
    type: DataType = DataType.DT_INVALID
    f: fb.float32 = 0.0
    tensor: Blob | None = None
    list_: ListValue | None = fb.field(default=None, schema_name="list")
    func: "NamedAttrList | None" = None


@fb.table
class NamedAttrList:
    name: str | None = None
    attr: list[Attribute] | None = None


@fb.table
class TensorConvertInfo:
    source: MNN_DATA_FORMAT = MNN_DATA_FORMAT.NCHW
    dest: MNN_DATA_FORMAT = MNN_DATA_FORMAT.NCHW
