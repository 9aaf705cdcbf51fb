/* Reads strict JSON straight into objects, led by the converters.
 *
 * A value that is not its converter's common case is read as plain data, and given to the Python
 * function. So errors in values are raised as they are for dicts, and nothing is converted twice.
 *
 * A text that is not strict JSON gives NULL with no exception set, and Python then starts over.
 * Users' hooks must not have run by then, so the syntax of the whole text is checked before the
 * first call that could reach one. A repeated key is an error in any syntax, so it raises. */
#include "fields.h"
#include "tokens.h"

#define ITEMS_ON_STACK 16
#define SMALL_ENUM 8

/* With `function` NULL, it gives plain data. */
static PyObject *read_any(Text *text, PyObject *function, int depth);

static COLD int refuse_repeated_key(void) {
    PyErr_SetString(PyExc_ValueError, "a key is repeated");
    return -1;
}

/* Whether it is safe to make a call. A class, such as `list`, is never one of the users' hooks. */
INLINE bool may_call(Text *text, PyObject *callable) {
    return !callable || text->is_checked || PyType_Check(callable) || check_syntax(text);
}

/* Takes over `data`. */
static PyObject *convert_data(Text *text, PyObject *function, PyObject *data, int depth) {
    Converter *self = (Converter *)function;
    PyObject *value = kind_of(function) <= KIND_KNOWN ? self->attempt(self, data, depth) : NULL;
    if (!value && !PyErr_Occurred() && check_syntax(text)) value = convert(function, data, depth);
    Py_DECREF(data);
    return value;
}

/* Finds a member of a small enum without making a string of its name. `known` never changes. */
static PyObject *take_member(Text *text, PyObject *known) {
    PyObject *name, *member;
    if (PyDict_GET_SIZE(known) > SMALL_ENUM) return NULL;
    for (Py_ssize_t position = 0; PyDict_Next(known, &position, &name, &member);) {
        if (PyUnicode_IS_ASCII(name)
            && take_name(text, PyUnicode_DATA(name), PyUnicode_GET_LENGTH(name)))
            return Py_NewRef(member);
    }
    return NULL;
}

/* `read_any`, with the scalars that need no plain data in between. */
INLINE PyObject *read_value(Text *text, PyObject *function, Kind kind, int depth) {
    Number number;
    double size;
    PyObject *value;
    uint8_t first = peek(text);
    if (kind >= KIND_INTEGER && kind <= KIND_FLOAT32 && starts_number(text)) {
        const Converter *self = (Converter *)function;
        if (!scan_number(text, &number)) return NULL;
        if (kind == KIND_INTEGER) {
            value = integer_within(&number, self->low, self->high);
            if (value || PyErr_Occurred()) return value;
        } else if (!size_of(&number, &size)) {
            return NULL;
        } else if (kind == KIND_FLOAT64 ? size <= DBL_MAX : rounds_alike(size)) {
            if (kind == KIND_FLOAT32) size = nearest_float32(size);
            return PyFloat_FromDouble(number.is_negative ? -size : size);
        }
        text->at = number.start;
    } else if (kind == KIND_BOOL && (first == 't' || first == 'f')) {
        return Py_XNewRef(read_constant(text));
    } else if (kind == KIND_STRING && first == '"') {
        const uint8_t *start = text->at;
        value = read_string(text);
        /* Only an escape can give a surrogate. */
        if (!value || PyUnicode_IS_ASCII(value) || !memchr(start, '\\', (size_t)(text->at - start)))
            return value;
        return convert_data(text, function, value, depth);
    } else if (kind == KIND_KNOWN && first == '"') {
        if ((value = take_member(text, ((Converter *)function)->known))) return value;
    }
    return read_any(text, function, depth);
}

/* Lists. `self` is NULL for plain data. */

static PyObject *read_list(Text *text, const Converter *self, int depth) {
    PyObject *element = self ? self->element : NULL, *few[ITEMS_ON_STACK], *item = NULL;
    Kind kind = element ? kind_of(element) : KIND_NONE;
    Py_ssize_t count = 0;
    /* Most lists are short, and are then made at their final size. */
    int more = has_first(text, ']');
    while (more > 0 && count < ITEMS_ON_STACK && (item = read_value(text, element, kind, depth))) {
        few[count++] = item;
        more = has_more(text, ']');
    }
    PyObject *list = more == 0 || (more > 0 && item) ? PyList_New(count) : NULL;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (list) PyList_SET_ITEM(list, i, few[i]);
        if (!list) Py_DECREF(few[i]);
    }
    for (; list && more > 0 && (item = read_value(text, element, kind, depth)); count++) {
        more = PyList_Append(list, item) < 0 ? -1 : has_more(text, ']');
        Py_DECREF(item);
    }
    if (more > 0 && !item && self) within_index(self, count);
    if (more) Py_CLEAR(list);
    return list;
}

/* NULL with no exception set, unless the list holds nothing but numbers from 0 to 255. */
static PyObject *read_bytes(Text *text) {
    const uint8_t *closer = memchr(text->at, ']', (size_t)(text->end - text->at));
    /* Each number takes two characters or more. Pages that stay unused cost no memory. */
    PyObject *bytes = closer ? PyBytes_FromStringAndSize(NULL, (closer - text->at) / 2 + 2) : NULL;
    if (!bytes) return NULL;
    char *target = PyBytes_AS_STRING(bytes);
    int more = has_first(text, ']');
    for (Number number; more > 0; more = has_more(text, ']')) {
        if (!is_digit(peek(text)) || !scan_number(text, &number) || !number.is_integer
            || !number.is_exact || number.decimal.digits > UINT8_MAX)
            break;
        *target++ = (char)number.decimal.digits;
    }
    if (more) Py_CLEAR(bytes);
    if (bytes) _PyBytes_Resize(&bytes, target - PyBytes_AS_STRING(bytes));
    return bytes;
}

/* Objects. */

static PyObject *read_key(Text *text) {
    PyObject *key = peek(text) == '"' ? read_string(text) : NULL;
    if (key && !take(text, ':')) Py_CLEAR(key);
    return key;
}

/* Reads the value of `key`, and adds both to a dict that must not have that key. With `map` NULL,
 * here and in `read_dict`, the value is plain data. */
static int add_entry(Text *text, const Converter *map, PyObject *dict, PyObject *key, int depth) {
    Py_ssize_t size = PyDict_GET_SIZE(dict);
    PyObject *element = map ? map->element : NULL;
    PyObject *item = read_value(text, element, map ? kind_of(element) : KIND_NONE, depth);
    if (!item && map) within_key(map, key);
    int status = item ? PyDict_SetItem(dict, key, item) : -1;
    Py_XDECREF(item);
    return status == 0 && PyDict_GET_SIZE(dict) == size ? refuse_repeated_key() : status;
}

static PyObject *read_dict(Text *text, const Converter *map, int depth) {
    PyObject *dict = PyDict_New();
    int more = dict ? has_first(text, '}') : -1;
    while (more > 0) {
        PyObject *key = read_key(text);
        more = key && add_entry(text, map, dict, key, depth) == 0 ? has_more(text, '}') : -1;
        Py_XDECREF(key);
    }
    if (more) Py_CLEAR(dict);
    return dict;
}

/* How an entry of a record ends, besides 0 for success and -1 for failure. */
#define NEEDS_ALL_ENTRIES 1

/* Reads a union whose tag key has been taken, if a known member's value comes next. */
static int read_union(Text *text, const Field *field, int depth, PyObject **value) {
    if (field->kind != KIND_DATA_TO_UNION || peek(text) != '"') return NEEDS_ALL_ENTRIES;
    const Converter *self = (Converter *)field->convert;
    PyObject *tag = read_string(text), *member = known_member(self, tag);
    if (tag && !member && !PyErr_Occurred()) {
        /* A member that is met for the first time may hold most of the text. */
        Py_XDECREF(PyObject_CallOneArg(self->describe, tag));
        if (!PyErr_Occurred()) member = known_member(self, tag);
    }
    int status = !tag || PyErr_Occurred() ? -1 : NEEDS_ALL_ENTRIES;
    if (member && take(text, ',') && peek(text) == '"'
        && take_name(text, field->name, field->name_size) && take(text, ':') && peek(text) != 'n') {
        *value = new_union(self, member, read_any(text, PyTuple_GET_ITEM(member, 1), depth));
        status = *value ? 0 : -1;
    }
    Py_XDECREF(member);
    Py_XDECREF(tag);
    return status;
}

/* `skipped` collects the entries that the class lacks, since their keys must not repeat either. */
static int skip_entry(Text *text, const Converter *self, PyObject *key, PyObject **skipped) {
    if (self->unknown_key) {
        PyObject *result = check_syntax(text) ? PyObject_CallOneArg(self->unknown_key, key) : NULL;
        if (!result) return -1;
        Py_DECREF(result);
    }
    return *skipped || (*skipped = PyDict_New()) ? add_entry(text, NULL, *skipped, key, 0) : -1;
}

INLINE int read_field(Text *text, const Converter *self, Draft *draft, Py_ssize_t index,
                      int depth) {
    const Field *field = &draft->fields->items[index];
    PyObject **value = &draft->values[index];
    draft->next = index + 1;
    if (UNLIKELY(*value)) return refuse_repeated_key();
    if (UNLIKELY(field->tag_key)) return read_union(text, field, depth, value);
    if (peek(text) == 'n' && field->may_be_null) {
        if (field->make_default) return NEEDS_ALL_ENTRIES;
        *value = read_constant(text) ? Py_NewRef(field->usual) : NULL;
    } else if (!(*value = read_value(text, field->convert, field->kind, depth))) {
        within_key(self, field->key);
    }
    return *value ? 0 : -1;
}

/* Reads a key that is not among the likely ones. If its value is then to be read as the field's,
 * it sets `index`. Otherwise it answers as `read_entry` does. */
static int read_unlikely_key(Text *text, const Converter *self, const Draft *draft,
                             PyObject **skipped, Py_ssize_t *index) {
    PyObject *key = read_key(text);
    if (!key) return -1;
    Py_ssize_t found = find_field(draft, key);
    PyObject *tag_key = found < 0 ? NULL : draft->fields->items[found].tag_key;
    int status = found < 0                                    ? skip_entry(text, self, key, skipped)
                 : tag_key && PyUnicode_Compare(key, tag_key) ? NEEDS_ALL_ENTRIES
                                                              : 0;
    if (status == 0) *index = found;
    Py_DECREF(key);
    return status;
}

INLINE int read_entry(Text *text, const Converter *self, Draft *draft, int depth,
                      PyObject **skipped) {
    if (peek(text) != '"') return -1;
    Py_ssize_t index = -1;
    for (Py_ssize_t i = draft->next, end = end_of_likely(draft); index < 0 && i < end; i++) {
        const Field *field = &draft->fields->items[i];
        if (field->tag_key ? take_name(text, field->tag_name, field->tag_name_size)
                           : take_name(text, field->name, field->name_size))
            index = i;
    }
    int status = index < 0         ? read_unlikely_key(text, self, draft, skipped, &index)
                 : take(text, ':') ? 0
                                   : -1;
    return status == 0 && index >= 0 ? read_field(text, self, draft, index, depth) : status;
}

/* Reads the object at `start` again, as a dict, and converts only the fields that still lack a
 * value. That serves a union whose keys are apart, and whatever else is rare. */
static int read_remaining(Text *text, const Converter *self, Draft *draft, const uint8_t *start,
                          int depth) {
    text->at = start;
    PyObject *data = check_syntax(text) ? read_dict(text, NULL, 0) : NULL;
    int status = data ? read_entries(self, draft, data, depth) : -1;
    Py_XDECREF(data);
    return status;
}

static PyObject *read_record(Text *text, Converter *self, int depth) {
    Draft draft;
    if (start_draft(&draft, self) < 0) return NULL;
    const uint8_t *start = text->at;
    PyObject *skipped = NULL;
    int more = has_first(text, '}');
    while (more > 0) {
        int status = read_entry(text, self, &draft, depth, &skipped);
        more = status == 0  ? has_more(text, '}')
               : status < 0 ? -1
                            : read_remaining(text, self, &draft, start, depth);
    }
    Py_XDECREF(skipped);
    bool is_whole = more == 0 && may_call(text, self->finish);
    for (Py_ssize_t i = 0; is_whole && i < draft.fields->count; i++) {
        if (!draft.values[i]) is_whole = may_call(text, draft.fields->items[i].make_default);
    }
    return finish_draft(&draft, self, is_whole);
}

/* Any value. */

/* With `self` NULL, it gives a dict or a list of plain data. */
static PyObject *read_brackets(Text *text, Converter *self, int depth) {
    if (!enter_level(text->level)) return NULL;
    text->level++;
    PyObject *value = *text->at == '[' ? read_list(text, self, depth)
                      : self && self->kind == KIND_DATA_TO_RECORD
                          ? read_record(text, self, depth + self->is_table)
                          : read_dict(text, self, depth + 1);
    leave_level(--text->level);
    return value;
}

static PyObject *read_data(Text *text) {
    Number number;
    uint8_t first = *text->at;
    if (first == '"') return read_string(text);
    if (first == '{' || first == '[') return read_brackets(text, NULL, 0);
    if (starts_number(text)) return scan_number(text, &number) ? number_data(text, &number) : NULL;
    PyObject *constant = read_constant(text);
    return constant ? Py_NewRef(constant) : non_finite_data(text);
}

/* Takes over `items`, which may be NULL. */
static PyObject *finish_list(Text *text, const Converter *self, PyObject *items) {
    if (items && self->finish)
        Py_SETREF(items,
                  may_call(text, self->finish) ? PyObject_CallOneArg(self->finish, items) : NULL);
    return items;
}

static PyObject *read_any(Text *text, PyObject *function, int depth) {
    uint8_t first = peek(text);
    if (!function) return read_data(text);
    Converter *self = (Converter *)function;
    Kind kind = kind_of(function);
    if (kind == KIND_DATA_TO_RECORD && first == '{' && is_within_limit(self, depth))
        return read_brackets(text, self, depth);
    /* An array's length is checked before its elements, so it goes by way of plain data. */
    if (kind == KIND_LIST && first == '[' && !self->length)
        return finish_list(text, self, read_brackets(text, self, depth));
    if (kind == KIND_INNER_LIST && first == '[' && depth < self->max_depth)
        return read_any(text, self->element, depth + 1);
    if (kind == KIND_DATA_TO_SET && first == '[')
        return finish_set(self, read_any(text, self->element, depth));
    /* The `errors` option decides about a key with a surrogate, which only plain data leads to. */
    if (kind == KIND_DATA_TO_MAP && first == '{' && depth < self->max_depth
        && !may_have_surrogates(text))
        return read_brackets(text, self, depth);
    if (kind == KIND_BYTES && first == '[' && !self->length) {
        const uint8_t *start = text->at;
        PyObject *bytes = read_bytes(text);
        if (bytes || PyErr_Occurred()) return finish_list(text, self, bytes);
        text->at = start;
    }
    PyObject *data = read_data(text);
    return data ? convert_data(text, function, data, depth) : NULL;
}

/* `source` is a str or bytes. With `function` NULL it may hold any value, and else an object. */
PyObject *read_json(PyObject *source, PyObject *function, PyObject *read_number) {
    bool is_str = PyUnicode_Check(source), is_ascii = is_str && PyUnicode_IS_ASCII(source);
    PyObject *wide = is_str && !is_ascii ? source : NULL;
    PyObject *held = wide ? narrowed(wide) : Py_NewRef(source);
    if (!held) return NULL;
    PyObject *value = NULL;
    if (is_ascii || PyBytes_Check(held)) {
        const uint8_t *start = is_ascii ? PyUnicode_DATA(held) : (void *)PyBytes_AS_STRING(held);
        Py_ssize_t size = is_ascii ? PyUnicode_GET_LENGTH(held) : PyBytes_GET_SIZE(held);
        Text text = {start, start, start + size, BYTES_BETWEEN_PAUSES, read_number, 0,
                     false, -1,    wide};
        if (!function || peek(&text) == '{') value = read_any(&text, function, 0);
        if (value && (peek(&text) || text.at != text.end)) Py_CLEAR(value);
    }
    Py_DECREF(held);
    return value;
}
