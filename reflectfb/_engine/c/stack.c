/* Keeps a raised depth limit from overflowing the thread's stack. */
#include "engine.h"

/* The deepest nesting where the stack's size is unknown. It takes about 300 kB. */
#define DEPTH_ON_UNKNOWN_STACK 256

#ifdef __linux__
#include <pthread.h>

/* Room for one more table, its structs, and the Python code that reports the error. */
#define RESERVE (96 * 1024)

bool stack_is_low(int depth) {
    static _Thread_local uintptr_t lowest, highest;
    if (!highest) {
        pthread_attr_t attributes;
        void *address = NULL;
        size_t size = 1;
        if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
            pthread_attr_getstack(&attributes, &address, &size);
            pthread_attr_destroy(&attributes);
        }
        lowest = (uintptr_t)address;
        highest = lowest + size;
    }
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (here < lowest || here > highest) return depth >= DEPTH_ON_UNKNOWN_STACK;
    return here - lowest < RESERVE;
}
#else
bool stack_is_low(int depth) { return depth >= DEPTH_ON_UNKNOWN_STACK; }
#endif
