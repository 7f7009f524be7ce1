/* Files built into the program. */
#pragma once

#ifdef __APPLE__
#define EMBED_SECTION "__TEXT,__const"
#define EMBED_LABEL(name) "_" #name
#else
#define EMBED_SECTION ".rodata"
#define EMBED_LABEL(name) #name
#endif

/* At file scope: defines the bytes from NAME up to NAME_end, which holds a zero. `path` is from the project's root, and
 * the Makefile must make the object depend on it. */
/* clang-format off */
#define EMBED(name, path)                                                                                              \
    __asm__(".pushsection " EMBED_SECTION "\n"                                                                         \
            ".globl " EMBED_LABEL(name) ", " EMBED_LABEL(name##_end) "\n"                                              \
            EMBED_LABEL(name) ": .incbin \"" path "\"\n"                                                               \
            EMBED_LABEL(name##_end) ": .byte 0\n"                                                                      \
            ".popsection");                                                                                            \
    extern const char(name)[], name##_end[]
/* clang-format on */
