"""PyTorch's mobile bytecode format (`.ptmf`), whole."""

import enum

import reflectfb as fb


@fb.struct
class Int:
    int_val: fb.int64


@fb.struct
class Bool:
    bool_val: bool


@fb.struct
class Double:
    double_val: fb.float64


@fb.struct
class ComplexDouble:
    real: fb.float64
    imag: fb.float64


@fb.struct
class PerTensorAffineSchema:
    q_scale: fb.float64
    q_zero_point: fb.int32


@fb.struct
class Instruction:
    op: fb.int8
    n: fb.uint16
    x: fb.int32


@fb.table
class QuantizedSchema:
    qscheme: fb.int8 = 0
    scale: fb.float64 = 0.0
    zero_point: fb.int32 = 0
    scales: "TensorMetadata | None" = None
    zero_points: "TensorMetadata | None" = None
    axis: fb.int32 = 0


@fb.table
class TensorMetadata:
    storage_location_index: fb.uint32 = 0
    scalar_type: fb.int8 = 0
    storage_offset: fb.int32 = 0
    sizes: list[fb.int32] | None = None
    strides: list[fb.int32] | None = None
    requires_grad: bool = False
    quantized_schema: QuantizedSchema | None = None


@fb.table
class String:
    data: str | None = None


@fb.table
class Device:
    str_: str | None = fb.field(default=None, schema_name="str")


@fb.table
class List:
    items: list[fb.uint32] | None = None
    annotation_str: str | None = None


@fb.table
class IntList:
    items: list[fb.int64] | None = None


@fb.table
class DoubleList:
    items: list[fb.float64] | None = None


@fb.table
class BoolList:
    items: list[bool] | None = None


@fb.table
class Tuple:
    items: list[fb.uint32] | None = None


@fb.table
class Dict:
    keys: list[fb.uint32] | None = None
    values: list[fb.uint32] | None = None
    annotation_str: str | None = None


@fb.enum(fb.uint8)
class TypeType(enum.IntEnum):
    UNSET = 0
    CLASS_WITH_FIELD = 1
    CUSTOM_CLASS = 2
    CLASS_WITH_SETSTATE = 3
    NON_OBJ = 4


@fb.table
class ObjectType:
    type_name: str | None = None
    type: TypeType = TypeType.UNSET
    attr_names: list[str] | None = None


@fb.table
class Object:
    type_index: fb.uint32 = 0
    state: fb.uint32 = 0
    attrs: list[fb.uint32] | None = None
    setstate_func: fb.uint32 = 0


@fb.table
class EnumValue:
    type_name: str | None = None
    value: fb.uint32 = 0


@fb.table
class Operator:
    name: str | None = None
    overload_name: str | None = None
    num_args_serialized: fb.int32 = -1


@fb.table
class Arg:
    name: str | None = None
    type: str | None = None
    default_value: fb.uint32 = 0


@fb.table
class Schema:
    arguments: list[Arg] | None = None
    returns: list[Arg] | None = None


@fb.table
class DebugInfo:
    debug_handle: list[fb.int64] | None = None


@fb.table
class Function:
    qn: str | None = None
    instructions: list[Instruction] | None = None
    operators: list[Operator] | None = None
    constants: list[fb.uint32] | None = None
    type_annotations: list[str] | None = None
    register_size: fb.int32 = 0
    schema: Schema | None = None
    debug_info: DebugInfo | None = None
    class_type: fb.uint32 = 0


@fb.table
class StorageData:
    data: bytes | None = fb.field(default=None, force_align=16)


class IValueUnion(fb.Union):
    int_: Int = fb.member(schema_name="Int")
    bool_: Bool = fb.member(schema_name="Bool")
    double: Double = fb.member(schema_name="Double")
    complex_double: ComplexDouble = fb.member(schema_name="ComplexDouble")
    tensor_metadata: TensorMetadata = fb.member(schema_name="TensorMetadata")
    string: String = fb.member(schema_name="String")
    list_: List = fb.member(schema_name="List")
    tuple_: Tuple = fb.member(schema_name="Tuple")
    dict_: Dict = fb.member(schema_name="Dict")
    object_: Object = fb.member(schema_name="Object")
    int_list: IntList = fb.member(schema_name="IntList")
    double_list: DoubleList = fb.member(schema_name="DoubleList")
    bool_list: BoolList = fb.member(schema_name="BoolList")
    device: Device = fb.member(schema_name="Device")
    enum_value: EnumValue = fb.member(schema_name="EnumValue")
    function: Function = fb.member(schema_name="Function")


@fb.table
class IValue:
    val: IValueUnion | None = None


@fb.table
class ExtraFile:
    name: str | None = None
    content: str | None = None


@fb.table(identifier="PTMF")
class Module:
    """The root. Other tables refer to values by their index in `ivalues`."""

    bytecode_version: fb.uint32 = 0
    extra_files: list[ExtraFile] | None = None
    methods: list[fb.uint32] | None = None
    state_obj: fb.uint32 = 0
    ivalues: list[IValue] = fb.field(factory=list)
    storage_data_size: fb.int32 = 0
    storage_data: list[StorageData] | None = None
    object_types: list[ObjectType] | None = None
    jit_sources: list[ExtraFile] | None = None
    jit_constants: list[fb.uint32] | None = None
    operator_version: fb.uint32 = 0
    mobile_ivalue_size: fb.uint32 = 0
