/* Holds the items of a list or a tuple while they are written, and puts them in order. */
#include "values.h"

INLINE int hold(Items *items, PyObject *sequence) {
    Py_ssize_t count = Py_SIZE(sequence);
    items->items = items->few_items;
    items->positions = items->few_positions;
    if (count > FEW_ITEMS) {
        items->positions = PyMem_Malloc((size_t)count * (sizeof(Pos) + sizeof(PyObject *)));
        if (!items->positions) {
            PyErr_NoMemory();
            return -1;
        }
        items->items = (PyObject **)(items->positions + count);
    }
    PyObject **source = PySequence_Fast_ITEMS(sequence);
    for (Py_ssize_t i = 0; i < count; i++) items->items[i] = Py_NewRef(source[i]);
    items->count = count;
    items->order = NULL;
    return 0;
}

/* Runs no Python code, so a steady sequence still has the length that the caller saw. */
int items_hold(Items *items, PyObject *sequence) {
    int status;
    LOCKED(sequence, status = hold(items, sequence));
    return status;
}

void items_release(Items *items) {
    for (Py_ssize_t i = 0; i < items->count; i++) Py_DECREF(items->items[i]);
    if (items->positions != items->few_positions) PyMem_Free(items->positions);
    Py_XDECREF(items->order);
}

static bool known_ordered(const Slot *key, PyObject *before, PyObject *after) {
    uint64_t low, high;
    if (!before || !after) return false;
    if (key->kind == KIND_STRING) {
        return PyUnicode_CheckExact(before) && PyUnicode_IS_ASCII(before)
               && PyUnicode_CheckExact(after) && PyUnicode_IS_ASCII(after)
               && PyUnicode_Compare(before, after) <= 0;
    }
    if (key->kind >= KIND_FLOAT32 || !exact_scalar(key->node, key->kind, before, &low)
        || !exact_scalar(key->node, key->kind, after, &high)) {
        return false;
    }
    return key->kind == KIND_UINT64 ? low <= high : (int64_t)low <= (int64_t)high;
}

/* Most vectors are sorted already. This says so for integer and ASCII keys; keys.py does the rest.
 */
static bool known_sorted(const Items *items, const Node *element) {
    const Slot *key = element->ready ? element->key : NULL;
    if (!key || !key->storage) return false;
    PyObject *before = NULL;
    bool is_sorted = true;
    for (Py_ssize_t i = 0; is_sorted && i < items->count; i++) {
        PyObject *item = items->items[i];
        PyObject *after = Py_IS_TYPE(item, element->cls) ? peek_slot(item, key->storage) : NULL;
        is_sorted = i == 0 || known_ordered(key, before, after);
        end_peek(before);
        before = after;
    }
    end_peek(before);
    return is_sorted;
}

int items_sort(Items *items, Node *vector, const char *errors) {
    if (is_keyed(vector) < 0) return -1;
    if (!vector->keyed || items->count < 2 || known_sorted(items, vector->element)) return 0;
    PyObject *tuple = PyTuple_New(items->count);
    if (!tuple) return -1;
    for (Py_ssize_t i = 0; i < items->count; i++)
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(items->items[i]));
    items->order = call_method(vector->plan, "order", "(Os)", tuple, errors);
    Py_DECREF(tuple);
    if (!items->order) return -1;
    if (items->order == Py_None) Py_CLEAR(items->order);
    return 0;
}
