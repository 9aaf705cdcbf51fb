/* Runs what remains of `__init__` for a decoded record, and the validators of one that is encoded.
 */
#include "checks.h"
#include "region.h"

static Py_NO_INLINE int passes(const Slot *slot, PyObject *record, PyObject *test) {
    /* A bound or a container may be of a user's class. */
    resume_collector();
    return passes_test(slot->storage, record, test);
}

INLINE int passes_all(const Node *node, PyObject *record, PyObject *checks) {
    if (!checks || !node->all_in_slots) return 0;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(checks); i++) {
        PyObject *check = PyTuple_GET_ITEM(checks, i);
        const Slot *slot = &node->slots[number_in(check, CHECK_SLOT)];
        if (surely_passes(slot->storage, record, check)) continue;
        int status = passes(slot, record, PyTuple_GET_ITEM(check, CHECK_TEST));
        if (status <= 0) return forget_error();
    }
    return 1;
}

int run_finisher(const Node *node, PyObject *record, Pos position) {
    int passed = passes_all(node, record, node->checks);
    if (passed) return passed < 0 ? -1 : 0;
    PyObject *result = call_function(node->finish, "(OL)", record, position);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

int run_validators(const Node *node, PyObject *record) {
    int passed = passes_all(node, record, node->write_checks);
    if (passed) return passed < 0 ? -1 : 0;
    PyObject *result = PyObject_CallOneArg(node->validate, record);
    Py_XDECREF(result);
    return result ? 0 : -1;
}
