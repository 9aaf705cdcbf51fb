/* Memory that grows at its end, and lists of positions in such memory. */
#include "engine.h"

void *growable_add(Growable *memory, size_t size) {
    if (memory->used + size > memory->capacity) {
        size_t capacity = 2 * memory->used + Py_MAX(size, 256);
        char *start = PyMem_Realloc(memory->start, capacity);
        if (!start) return PyErr_NoMemory();
        memory->start = start;
        memory->capacity = capacity;
    }
    memory->used += size;
    return memory->start + memory->used - size;
}

int positions_add(Growable *positions, Pos position) {
    Pos *added = growable_add(positions, sizeof position);
    if (added) *added = position;
    return added ? 0 : -1;
}

static int position_order(const void *a, const void *b) {
    return (*(const Pos *)a > *(const Pos *)b) - (*(const Pos *)a < *(const Pos *)b);
}

/* Returns their number. */
size_t positions_sort(Growable *positions) {
    size_t count = positions->used / sizeof(Pos);
    if (count > 1) qsort(positions->start, count, sizeof(Pos), position_order);
    return count;
}

bool positions_have(const Growable *sorted, Pos position) {
    return bsearch(&position, sorted->start, sorted->used / sizeof(Pos), sizeof(Pos),
                   position_order);
}
