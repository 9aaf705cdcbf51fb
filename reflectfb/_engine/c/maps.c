/* Where a table's checked maps and write maps are kept between calls. */
#include "engine.h"

void maps_clear(Maps *maps) {
    for (size_t i = 0; i < CACHED_WRITE_MAPS; i++) PyMem_Free(maps->write[i]);
    memset(maps, 0, sizeof *maps);
}

#ifdef Py_GIL_DISABLED
PER_THREAD Maps *thread_maps[TABLES_PER_THREAD];

static void release_maps(void) {
    for (Maps **maps = thread_maps; maps < thread_maps + TABLES_PER_THREAD; maps++) {
        if (*maps) maps_clear(*maps);
        PyMem_Free(*maps);
        *maps = NULL;
    }
}

Maps *maps_take_over(const Node *node) {
    static PER_THREAD Cleanup cleanup = {release_maps, false};
    at_thread_end(&cleanup);
    Maps **place = &thread_maps[node->serial % TABLES_PER_THREAD];
    if (!*place && !(*place = PyMem_Calloc(1, sizeof(Maps)))) return (Maps *)PyErr_NoMemory();
    maps_clear(*place);
    (*place)->serial = node->serial;
    return *place;
}
#endif
