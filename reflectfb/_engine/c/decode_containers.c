/* Builds dicts, sets and inner lists, with no object for a dict's entry or for a wrapper.
 *
 * The results and the errors are those of _python_types/containers.py. */
#include "decode.h"

/* `decode_table`, but each field's value goes to `values`. After a failure it holds nothing. */
INLINE int decode_bare(Region *region, Node *node, int count, Pos offset_at, int depth,
                       PyObject **values) {
    Vtable vtable;
    Pos table = follow(region, offset_at, false), work = table_cost(region, node);
    if (table < 0 || check_descent(region, table, depth) < 0
        || find_vtable(region, table, &vtable) < 0)
        return -1;
    int done = 0;
    for (; done < count; done++) {
        const Slot *slot = &node->slots[done];
        Pos position = find_field(region, slot, table, vtable);
        if (position <= 0) {
            values[done] = position < 0 ? NULL : decode_default(slot, table);
        } else if (count == 2 && done == 0 && slot->kind == KIND_STRING) {
            Pos text = follow(region, position, slot->node->far);
            values[done] = text < 0 ? NULL : decode_dict_key(region, text);
        } else {
            values[done] = decode_field(region, slot->node, slot->kind, position, depth + 1);
        }
        if (UNLIKELY(!values[done])) {
            within_name(shared.decode_error, slot->name);
            break;
        }
        if (position) work += slot->size;
    }
    if (done == count && charge(region, work, table) == 0
        && note_table(region, node, NULL, table, vtable) == 0)
        return 0;
    while (done--) Py_DECREF(values[done]);
    return -1;
}

/* The first key or element that is repeated. It is reported last, as later damage comes first. */
typedef struct {
    PyObject *value;
    Pos index;
} Repeat;

/* `size` is the container's, once the value at this index has been added. */
INLINE void note_repeat(Repeat *repeat, PyObject *value, Pos index, Py_ssize_t size) {
    if (UNLIKELY(size <= index) && !repeat->value) *repeat = (Repeat){Py_NewRef(value), index};
}

/* Gives `status`, unless that is 0 and there is a repeat. */
INLINE int report_repeat(Repeat *repeat, const char *noun, Pos position, int status) {
    if (UNLIKELY(repeat->value) && status == 0)
        status = raise_message("repeated", "(sOLL)", noun, repeat->value, repeat->index, position);
    Py_XDECREF(repeat->value);
    return status;
}

static PyObject *decode_dict(Region *region, Node *vector, Pos position, int depth) {
    Span span;
    PyObject *dict = open_vector(region, vector, position, &span) < 0 ? NULL : PyDict_New();
    if (!dict) return NULL;
    PyObject *before = NULL, *pair[2];
    Repeat repeat = {NULL, 0};
    bool is_sorted = keeps_order(region, vector->element->key);
    int status = 0;
    for (Pos index = 0; status == 0 && index < span.count; index++) {
        status =
            decode_bare(region, vector->element, 2, span.start + index * OFFSET_SIZE, depth, pair);
        if (UNLIKELY(status < 0)) {
            within_index(shared.decode_error, index);
            break;
        }
        status = PyDict_SetDefault(dict, pair[0], pair[1]) ? 0 : -1;
        note_repeat(&repeat, pair[0], index, PyDict_GET_SIZE(dict));
        /* The value of a repeated key is freed, and may have a `__del__`. */
        if (UNLIKELY(repeat.value)) resume_collector();
        is_sorted = is_sorted && (!before || are_in_order(before, pair[0]));
        Py_XSETREF(before, pair[0]);
        Py_DECREF(pair[1]);
    }
    if (status == 0 && !is_sorted) status = note_key_order(region, vector, span);
    Py_XDECREF(before);
    if (report_repeat(&repeat, "key", position, status) < 0) Py_CLEAR(dict);
    return dict;
}

static PyObject *decode_set(Region *region, Node *node, Pos position, int depth) {
    Node *element = node->element->element;
    Span span;
    if (open_vector(region, node->element, position, &span) < 0) return NULL;
    PyObject *set = (PyFrozenSet_CheckExact(node->zero) ? PyFrozenSet_New : PySet_New)(NULL);
    Repeat repeat = {NULL, 0};
    int status = set ? 0 : -1;
    for (Pos index = 0; status == 0 && index < span.count; index++) {
        Pos at = span.start + index * element->size;
        PyObject *item = decode_field(region, element, element->kind, at, depth);
        if (UNLIKELY(!item)) within_index(shared.decode_error, index);
        if ((status = item ? PySet_Add(set, item) : -1) == 0)
            note_repeat(&repeat, item, index, PySet_GET_SIZE(set));
        Py_XDECREF(item);
    }
    if (report_repeat(&repeat, "element", position, status) < 0) Py_CLEAR(set);
    return set;
}

/* Whether it decodes to a number or a string, whose hash runs no Python code. */
INLINE bool has_plain_hash(const Node *node) {
    return node->kind == KIND_STRING || (IS_SCALAR(node->kind) && !node->members);
}

/* `decode_value` for a dict, a set or a wrapper. */
PyObject *decode_container(Region *region, Node *node, Pos position, int depth) {
    Node *stored = node->element, *inner = node->form == FORM_WRAPPER ? stored : stored->element;
    if (node->form == FORM_SET) {
        if (has_plain_hash(inner)) return decode_set(region, node, position, depth);
    } else if (node_prepare(inner) < 0) {
        return NULL;
    } else if (node->form == FORM_DICT) {
        if (is_bare_entry(inner) && has_plain_hash(inner->slots->node))
            return decode_dict(region, stored, position, depth);
    } else if (is_bare(inner, 1)) {
        PyObject *value;
        return decode_bare(region, inner, 1, position, depth, &value) < 0 ? NULL : value;
    }
    return from_wire(node, decode_value(region, stored, position, depth), position);
}
