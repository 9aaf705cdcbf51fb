/* Looks at text eight bytes at a time. The first byte is a word's lowest. */
#ifndef REFLECTFB_JSON_WORDS_H
#define REFLECTFB_JSON_WORDS_H

#include "json.h"

#define WORD 8
#define EACH_BYTE(byte) (0x0101010101010101ULL * (uint8_t)(byte))

INLINE uint64_t load_word(const void *at) {
    uint64_t word;
    memcpy(&word, at, WORD);
    return word;
}

/* The index of the first byte that is not zero. There must be one. */
INLINE int first_set_byte(uint64_t word) {
#ifdef __GNUC__
    return __builtin_ctzll(word) / 8;
#else
    int index = 0;
    for (; !(word & 0xFF); word >>= 8) index++;
    return index;
#endif
}

/* Marks quotes, backslashes and control characters. Only the first mark is sure to be right. */
INLINE uint64_t special_bytes(uint64_t word) {
    uint64_t borrows = ((word ^ EACH_BYTE('"')) - EACH_BYTE(1))
                       | ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1)) | (word - EACH_BYTE(' '));
    return borrows & ~word & EACH_BYTE(0x80);
}

/* `memcmp`, without the call, which costs more than comparing a key does. */
INLINE bool are_same(const char *one, const char *two, Py_ssize_t size) {
    if (size > WORD) return !memcmp(one, two, (size_t)size);
    if (size >= 4) return !memcmp(one, two, 4) && !memcmp(one + size - 4, two + size - 4, 4);
    return !size
           || (*one == *two && one[size / 2] == two[size / 2] && one[size - 1] == two[size - 1]);
}

INLINE bool is_special(uint8_t byte) { return byte < ' ' || byte == '"' || byte == '\\'; }

#endif
