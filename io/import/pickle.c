/* The opcodes are those that Python's pickletools describes. */
#include "io/import/pickle.h"

#include "io/import/elements.h"
#include "kernels/base/sizes.h"

#include <string.h>

enum { MAX_OPCODES = 1 << 22 }; /* which bounds the memory, too */

enum action {
    UNKNOWN,
    SKIP,
    STOP,
    MARK,
    POP,
    PUT,
    GET,
    SCALAR_VALUE, /* pushes the operand */
    SIZED_VALUE,  /* pushes as many bytes as the operand says */
    COLLECT,      /* pushes a value that holds what was taken */
    EXTEND,       /* adds what was taken to the value below */
    GLOBAL,
    CALL,
    BUILD,
};

enum { TO_MARK = 255 };

static const struct opcode {
    enum action action;
    enum pickled_kind kind;
    char operand[4];     /* the NumPy type of the number that follows the opcode */
    unsigned char takes; /* how many values leave the stack */
    bool truth;
} OPCODES[256] = {
    [0x80] = {SKIP, .operand = "u1"},                            /* PROTO */
    [0x95] = {SKIP, .operand = "u8"},                            /* FRAME */
    ['.'] = {STOP, .takes = 1},                                  /* STOP */
    ['('] = {.action = MARK},                                    /* MARK */
    ['0'] = {POP, .takes = 1},                                   /* POP */
    ['1'] = {POP, .takes = TO_MARK},                             /* POP_MARK */
    ['q'] = {PUT, .operand = "u1"},                              /* BINPUT */
    ['r'] = {PUT, .operand = "u4"},                              /* LONG_BINPUT */
    [0x94] = {.action = PUT},                                    /* MEMOIZE */
    ['h'] = {GET, .operand = "u1"},                              /* BINGET */
    ['j'] = {GET, .operand = "u4"},                              /* LONG_BINGET */
    ['N'] = {COLLECT, .kind = PICKLED_NONE},                     /* NONE */
    [0x88] = {SCALAR_VALUE, .kind = PICKLED_INT, .truth = true}, /* NEWTRUE */
    [0x89] = {SCALAR_VALUE, .kind = PICKLED_INT},                /* NEWFALSE */
    ['K'] = {SCALAR_VALUE, PICKLED_INT, .operand = "u1"},        /* BININT1 */
    ['M'] = {SCALAR_VALUE, PICKLED_INT, .operand = "u2"},        /* BININT2 */
    ['J'] = {SCALAR_VALUE, PICKLED_INT, .operand = "i4"},        /* BININT */
    ['G'] = {SCALAR_VALUE, PICKLED_REAL, .operand = ">f8"},      /* BINFLOAT */
    [0x8a] = {SIZED_VALUE, PICKLED_INT, .operand = "u1"},        /* LONG1 */
    [0x8b] = {SIZED_VALUE, PICKLED_INT, .operand = "u4"},        /* LONG4 */
    [0x8c] = {SIZED_VALUE, PICKLED_TEXT, .operand = "u1"},       /* SHORT_BINUNICODE */
    ['X'] = {SIZED_VALUE, PICKLED_TEXT, .operand = "u4"},        /* BINUNICODE */
    [0x8d] = {SIZED_VALUE, PICKLED_TEXT, .operand = "u8"},       /* BINUNICODE8 */
    ['C'] = {SIZED_VALUE, PICKLED_BYTES, .operand = "u1"},       /* SHORT_BINBYTES */
    ['B'] = {SIZED_VALUE, PICKLED_BYTES, .operand = "u4"},       /* BINBYTES */
    [0x8e] = {SIZED_VALUE, PICKLED_BYTES, .operand = "u8"},      /* BINBYTES8 */
    [0x96] = {SIZED_VALUE, PICKLED_BYTES, .operand = "u8"},      /* BYTEARRAY8 */
    ['}'] = {COLLECT, .kind = PICKLED_DICT},                     /* EMPTY_DICT */
    [']'] = {COLLECT, .kind = PICKLED_LIST},                     /* EMPTY_LIST */
    [')'] = {COLLECT, .kind = PICKLED_LIST},                     /* EMPTY_TUPLE */
    [0x8f] = {COLLECT, .kind = PICKLED_LIST},                    /* EMPTY_SET */
    [0x85] = {COLLECT, PICKLED_LIST, .takes = 1},                /* TUPLE1 */
    [0x86] = {COLLECT, PICKLED_LIST, .takes = 2},                /* TUPLE2 */
    [0x87] = {COLLECT, PICKLED_LIST, .takes = 3},                /* TUPLE3 */
    ['t'] = {COLLECT, PICKLED_LIST, .takes = TO_MARK},           /* TUPLE */
    [0x91] = {COLLECT, PICKLED_LIST, .takes = TO_MARK},          /* FROZENSET */
    [0x93] = {COLLECT, PICKLED_GLOBAL, .takes = 2},              /* STACK_GLOBAL */
    ['Q'] = {COLLECT, PICKLED_REFERENCE, .takes = 1},            /* BINPERSID */
    ['a'] = {EXTEND, PICKLED_LIST, .takes = 1},                  /* APPEND */
    ['e'] = {EXTEND, PICKLED_LIST, .takes = TO_MARK},            /* APPENDS */
    [0x90] = {EXTEND, PICKLED_LIST, .takes = TO_MARK},           /* ADDITEMS */
    ['s'] = {EXTEND, PICKLED_DICT, .takes = 2},                  /* SETITEM */
    ['u'] = {EXTEND, PICKLED_DICT, .takes = TO_MARK},            /* SETITEMS */
    ['c'] = {GLOBAL, .kind = PICKLED_GLOBAL},                    /* GLOBAL */
    ['R'] = {CALL, PICKLED_OBJECT, .takes = 2},                  /* REDUCE */
    [0x81] = {CALL, PICKLED_OBJECT, .takes = 2},                 /* NEWOBJ */
    [0x92] = {CALL, PICKLED_OBJECT, .takes = 3},                 /* NEWOBJ_EX */
    ['b'] = {BUILD, .takes = 1},                                 /* BUILD */
};

struct machine {
    struct arena *arena;
    const char *at, *end;
    struct pickled **stack, **memo; /* [room] each; a mark is a NULL on the stack */
    size_t room, depth, memo_count;
    const struct pickled *result;
};

/* NULL if the pickle ends first. */
static const char *consume(struct machine *m, uint64_t size)
{
    if (size > (uint64_t)(m->end - m->at))
        return NULL;
    m->at += size;
    return m->at - size;
}

static bool push(struct machine *m, struct pickled value)
{
    struct pickled *copy = arena_take(m->arena, struct pickled, 1);
    if (!copy || m->depth == m->room)
        return false;
    *copy = value;
    m->stack[m->depth++] = copy;
    return true;
}

/* The values stay where they were until the next push. NULL if the stack does not hold them. */
static struct pickled **take(struct machine *m, size_t *count, size_t wanted)
{
    bool to_mark = wanted == TO_MARK;
    for (*count = 0; (to_mark || *count < wanted) && m->depth > 0 && m->stack[m->depth - 1]; m->depth--)
        ++*count;
    struct pickled **taken = m->stack + m->depth;
    if (!to_mark)
        return *count == wanted ? taken : NULL;
    return m->depth-- > 0 ? taken : NULL;
}

static bool extend(struct machine *m, struct pickled *to, struct pickled **items, size_t count)
{
    if (to->count + count > to->capacity) {
        to->capacity = 2 * to->count + count;
        struct pickled **grown = arena_take(m->arena, struct pickled *, to->capacity);
        if (!grown)
            return false;
        for (size_t i = 0; i < to->count; i++)
            grown[i] = to->items[i];
        to->items = grown;
    }
    for (size_t i = 0; i < count; i++)
        to->items[to->count++] = items[i];
    return true;
}

static bool collect(struct machine *m, enum pickled_kind kind, struct pickled **items, size_t count)
{
    struct pickled value = {.kind = kind};
    return extend(m, &value, items, count) && push(m, value);
}

/* An integer of more than 64 bits, such as a random generator's state, becomes None. */
static bool push_sized(struct machine *m, enum pickled_kind kind, uint64_t size)
{
    const char *bytes = consume(m, size);
    if (!bytes)
        return false;
    if (kind != PICKLED_INT)
        return push(m, (struct pickled){.kind = kind, .bytes = bytes, .size = size});
    if (size > 8)
        return push(m, (struct pickled){.kind = PICKLED_NONE});
    return push(
        m, (struct pickled){.kind = kind, .integer = (int64_t)element_bits(bytes, (struct element){'i', size, false})});
}

static bool push_global(struct machine *m)
{
    for (int line = 0; line < 2; line++) {
        const char *end = memchr(m->at, '\n', (size_t)(m->end - m->at));
        if (!end || !push_sized(m, PICKLED_TEXT, (uint64_t)(end - m->at)))
            return false;
        m->at++;
    }
    m->depth -= 2;
    return collect(m, PICKLED_GLOBAL, m->stack + m->depth, 2);
}

static bool remember(struct machine *m, uint64_t slot, struct pickled *value)
{
    if (!value || slot >= m->room)
        return false;
    m->memo_count += !m->memo[slot];
    m->memo[slot] = value;
    return true;
}

static bool recall(struct machine *m, uint64_t slot)
{
    m->stack[m->depth] = slot < m->room ? m->memo[slot] : NULL;
    return m->stack[m->depth++];
}

/* No opcode deepens the stack by more than one, so it has room. */
static bool execute(struct machine *m, const struct opcode *op)
{
    size_t count = 0;
    struct element type = element_parse(op->operand);
    const char *operand = consume(m, type.size);
    struct pickled **taken = take(m, &count, op->takes);
    if (!operand || !taken)
        return false;
    uint64_t number = element_bits(operand, type) + op->truth;
    struct pickled *top = m->depth ? m->stack[m->depth - 1] : NULL;
    switch (op->action) {
    case STOP:
        m->result = taken[0];
        return true;
    case MARK:
        m->stack[m->depth++] = NULL;
        return true;
    case PUT:
        return remember(m, type.size ? number : m->memo_count, top);
    case GET:
        return recall(m, number);
    case SCALAR_VALUE:
        return push(m, (struct pickled){op->kind, (int64_t)number, .real = element_value(operand, type)});
    case SIZED_VALUE:
        return push_sized(m, op->kind, number);
    case COLLECT:
        return collect(m, op->kind, taken, count);
    case EXTEND: /* what is appended to an object, such as a deque, is dropped */
        return top && ((top->kind == PICKLED_OBJECT && op->kind == PICKLED_LIST) || extend(m, top, taken, count));
    case GLOBAL:
        return push_global(m);
    case CALL:
        return push(m, (struct pickled){op->kind, .callee = taken[0], .arguments = taken[1]});
    case BUILD:
        if (top)
            top->state = taken[0];
        return top;
    default:
        return op->action != UNKNOWN;
    }
}

const struct pickled *pickle_parse(struct arena *arena, const char *bytes, size_t size, struct error *err)
{
    struct machine m = {.arena = arena, .at = bytes, .end = bytes + size, .room = size_min(size, MAX_OPCODES) + 1};
    m.stack = arena_take(arena, struct pickled *, m.room);
    m.memo = arena_take(arena, struct pickled *, m.room);
    for (size_t done = 0; !m.result && arena_check(arena, err); done++) {
        if (done == MAX_OPCODES) {
            error_record(err, STATUS_BAD_INPUT, "its pickle has over %d parts; save long lists as arrays", MAX_OPCODES);
            break;
        }
        size_t position = (size_t)(m.at - bytes);
        const char *code = consume(&m, 1);
        if ((!code || !execute(&m, &OPCODES[(unsigned char)*code])) && !arena->failed) {
            error_record(err, STATUS_BAD_INPUT,
                         "its pickle cannot be read at byte %zu; save it again, with torch.save's default protocol",
                         position);
            break;
        }
    }
    return m.result;
}

const struct pickled *pickled_item(const struct pickled *value, size_t index)
{
    static const struct pickled NONE = {0};
    return value && index < value->count ? value->items[index] : &NONE;
}

bool pickled_is(const struct pickled *value, const char *text)
{
    return value->kind == PICKLED_TEXT && value->size == strlen(text) && memcmp(value->bytes, text, value->size) == 0;
}
