/* Looks at text without building a string. */
#ifndef REFLECTFB_UTF8_H
#define REFLECTFB_UTF8_H

#include "region.h"

#define HIGH_BITS 0x8080808080808080ULL

INLINE uint64_t fold_words(const uint8_t *at, int words) {
    uint64_t seen = 0;
    for (int word = 0; word < words; word++) seen |= load_u64(at + 8 * word);
    return seen;
}

/* May read the four bytes before `text`, which are a string's length. */
INLINE bool is_ascii(const uint8_t *text, Pos length) {
    /* The loads may take in bytes of the length. Under 8, those have no high bit either. */
    if (length < 8)
        return !((load_u32(text + length - 4) | load_u32(text + Py_MIN(length - 4, 0)))
                 & HIGH_BITS);
    const uint8_t *end = text + length;
    uint64_t seen;
    if (length <= 16) {
        seen = fold_words(text, 1) | fold_words(end - 8, 1);
    } else if (length <= 32) {
        seen = fold_words(text, 2) | fold_words(end - 16, 2);
    } else {
        for (seen = fold_words(end - 32, 4); text < end - 32; text += 32)
            seen |= fold_words(text, 4);
    }
    return !(seen & HIGH_BITS);
}

/* The well-formed sequences of the Unicode standard's table 3-7. */
static inline bool is_utf8(const uint8_t *text, Pos length) {
    for (const uint8_t *end = text + length; text < end;) {
        while (end - text > 8 && !(load_u64(text) & HIGH_BITS)) text += 8;
        uint8_t lead = *text++;
        if (lead < 0x80) continue;
        int following = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
        if (lead < 0xC2 || lead > 0xF4 || end - text < following) return false;
        uint8_t low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
        uint8_t high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
        for (; following--; text++, low = 0x80, high = 0xBF) {
            if (*text < low || *text > high) return false;
        }
    }
    return true;
}

#endif
