"""The attributes that the schema language knows without a declaration."""

from typing import Final

BUILT_IN: Final = frozenset(
    {
        "bit_flags",
        "cpp_ptr_type",
        "cpp_ptr_type_get",
        "cpp_str_flex_ctor",
        "cpp_str_type",
        "cpp_type",
        "csharp_partial",
        "deprecated",
        "flexbuffer",
        "force_align",
        "hash",
        "id",
        "idempotent",
        "key",
        "native_custom_alloc",
        "native_default",
        "native_inline",
        "native_type",
        "native_type_pack_name",
        "nested_flatbuffer",
        "offset64",
        "original_order",
        "private",
        "required",
        "shared",
        "streaming",
        "vector64",
    }
)

STATED_DEFAULT: Final = "reflectfb_default"
"""Carries a default where the usual form cannot: a string's in a binary schema, which has no place
for it, and a string's or a vector's in a portable `.fbs`."""

STATED_KEY: Final = "reflectfb_key"
"""Replaces `key` in a portable `.fbs` where the key is a bool or a struct, such as a UUID. flatc
accepts that, but the lookup code that it generates for it does not compile."""

DISTANT_NESTED_ROOT: Final = "reflectfb_nested"
"""Replaces `nested_flatbuffer` where the inner table needs a name with a namespace. flatc would
refuse such a binary schema, and from a portable `.fbs` it would generate broken Python."""
