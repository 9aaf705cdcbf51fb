/* Keeps a raised depth limit from overflowing the thread's stack. It needs nothing of Python. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdbool.h>
#include <stdint.h>

/* The deepest nesting where the stack's size is unknown. It takes about 300 kB. */
#define DEPTH_ON_UNKNOWN_STACK 256

#ifdef __linux__
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>

/* Room for one more table, its structs, and the Python code that reports the error. */
#define RESERVE (96 * 1024)
#define USUAL_MAIN_STACK (8 << 20)
#define LARGEST_PAGE (64 * 1024)

static _Thread_local uintptr_t lowest, highest;

static void find_stack(void) {
    pthread_attr_t attributes;
    void *address = NULL;
    size_t size = 1;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &address, &size);
        pthread_attr_destroy(&attributes);
    }
    lowest = (uintptr_t)address;
    highest = lowest + size;
#ifndef __GLIBC__
    /* For the main stack, musl reports only the part that has been used so far. That stack is the
     * one with the kernel's random bytes at its top. Arguments may take a quarter of its limit. */
    struct rlimit limit;
    bool is_main = getauxval(AT_RANDOM) - lowest < size + LARGEST_PAGE;
    if (is_main && getrlimit(RLIMIT_STACK, &limit) == 0) {
        rlim_t most = limit.rlim_cur == RLIM_INFINITY ? USUAL_MAIN_STACK : limit.rlim_cur;
        lowest = highest - (uintptr_t)(most / 4 * 3);
    }
#endif
}

bool stack_is_low(int depth) {
    if (!highest) find_stack();
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    /* A coroutine library may have moved us to a stack of its own. */
    if (here < lowest || here > highest) return depth >= DEPTH_ON_UNKNOWN_STACK;
    return here - lowest < RESERVE;
}
#else
bool stack_is_low(int depth) { return depth >= DEPTH_ON_UNKNOWN_STACK; }
#endif
