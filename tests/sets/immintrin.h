/* Stands in for the compiler's header, so that the kernels of the sets a CPU lacks run on it through SIMDe. */
#pragma once

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#undef _mm512_madd_epi16 /* SIMDe 0.7.4 gives this alias the wrong arguments */
#define _mm512_madd_epi16 simde_mm512_madd_epi16

#ifdef EMULATE_VNNI
#define __AVXVNNI__
#define __AVX512VNNI__
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#endif
