/* Decodes a dict's string key. The same keys come again and again, so recent ones are reused, which
 * saves making and hashing them. */
#include "decode.h"
#include "decode_strings.h"

#define RECENT_KEY_BITS 8
#define LONGEST_RECENT_KEY 32
static PER_THREAD PyObject *recent_keys[1 << RECENT_KEY_BITS];

static void release_recent_keys(void) {
    for (size_t i = 0; i < Py_ARRAY_LENGTH(recent_keys); i++) Py_CLEAR(recent_keys[i]);
}

PyObject *decode_dict_key(Region *region, Pos position) {
    static PER_THREAD Cleanup cleanup = {release_recent_keys, false};
    Span text;
    if (open_string(region, position, &text) < 0) return NULL;
    if (text.count > LONGEST_RECENT_KEY) return new_string(region, text);
    /* For a short text these loads take in its length, which lies before it. */
    const uint8_t *start = region->data + text.start;
    uint64_t ends = (uint64_t)load_u32(start + Py_MIN(text.count - 4, 0)) << 32
                    | load_u32(start + text.count - 4);
    PyObject **recent = &recent_keys[ends * GOLDEN_RATIO >> (64 - RECENT_KEY_BITS)], *key = *recent;
    if (key && PyUnicode_GET_LENGTH(key) == text.count
        && memcmp(PyUnicode_DATA(key), start, (size_t)text.count) == 0)
        return Py_NewRef(key);
    at_thread_end(&cleanup);
    key = new_string(region, text);
    /* Other bytes may decode to ASCII too, under `errors`, but then they are not equal to it. */
    if (key && is_ascii_text(key)) Py_XSETREF(*recent, Py_NewRef(key));
    return key;
}
