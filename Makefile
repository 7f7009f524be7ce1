# Name MPICC, or any of BLAS_, HDF5_ and IO_ CFLAGS and LIBS, to use libraries that pkg-config does not know.
MPICC ?= mpicc
CFLAGS ?= -O2 -g
BUILD ?= build/release
RANKS ?= 4
MPIRUN ?= mpirun --allow-run-as-root --oversubscribe -np $(RANKS)

BREW_BLAS := $(shell brew --prefix openblas 2>/dev/null)
PKG_CONFIG := PKG_CONFIG_PATH="$(PKG_CONFIG_PATH)$(if $(BREW_BLAS),:$(BREW_BLAS)/lib/pkgconfig)" pkg-config
includes = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(1)))
libraries = $(shell $(PKG_CONFIG) --libs $(1))

BLAS_PACKAGES = openblas $(shell $(PKG_CONFIG) --exists lapacke && echo lapacke)
BLAS_CFLAGS ?= $(call includes,$(BLAS_PACKAGES))
BLAS_LIBS ?= $(call libraries,$(BLAS_PACKAGES))
HDF5_CFLAGS ?= $(call includes,hdf5)
HDF5_LIBS ?= $(call libraries,hdf5)
IO_CFLAGS ?= $(call includes,cgif jansson libzip)
IO_LIBS ?= $(call libraries,cgif jansson libzip)

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wvla
LANGUAGE := -std=c11 -D_XOPEN_SOURCE=700 -D_DEFAULT_SOURCE -D_DARWIN_C_SOURCE -ffp-contract=off -fno-math-errno -I.
COMPILE = $(MPICC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LIBS = $(BLAS_LIBS) $(HDF5_LIBS) $(IO_LIBS) -lm

# Each kernels/NAME_vec.c is compiled once for every instruction set; kernels/simd/isa.h lists the same sets.
MACHINE := $(shell $(MPICC) -dumpmachine 2>/dev/null)
SETS := portable $(if $(filter x86_64%,$(MACHINE)),avx2 avx2_vnni avx512 avx512_vnni) \
	$(if $(filter aarch64% arm64%,$(MACHINE)),neon neon_dot)
FLAGS_avx2 := -mavx2 -mfma
FLAGS_avx2_vnni := $(FLAGS_avx2) -mavxvnni
FLAGS_avx512 := $(FLAGS_avx2) -mavx512f -mavx512bw
FLAGS_avx512_vnni := $(FLAGS_avx512) -mavx512vnni
FLAGS_neon_dot := -march=armv8.2-a+dotprod
set_flags = $(FLAGS_$(1)) -DISA_SET=$(1) -DVEC_HEADER='"kernels/simd/$(firstword $(subst _, ,$(1))).h"'

SOURCES := $(sort $(wildcard $(foreach top,kernels sim io mpi,$(top)/*.c $(top)/*/*.c)))
VEC_SOURCES := $(filter %_vec.c,$(SOURCES))
OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_vec.c mpi/main.c,$(SOURCES))) \
	$(foreach set,$(SETS),$(VEC_SOURCES:%.c=$(BUILD)/%.$(set).o))

.PHONY: all model run bench clean
.DELETE_ON_ERROR:
.SECONDARY:

all: ctrlES

ctrlES: $(BUILD)/ctrlES
	rm -f $@ && cp $< $@

$(BUILD)/ctrlES: $(BUILD)/mpi/main.o $(OBJECTS)
	$(MPICC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/kernels/%.o: LIBRARY_CFLAGS = $(BLAS_CFLAGS)
$(BUILD)/io/%.o: LIBRARY_CFLAGS = $(HDF5_CFLAGS) $(IO_CFLAGS)

# Without its model the program still builds, and can learn one.
MODEL := sim/model/box-v2.h5
$(BUILD)/io/store/read.o: LIBRARY_CFLAGS += $(if $(wildcard $(MODEL)),-DBUILTIN_MODEL='"$(MODEL)"')
$(BUILD)/io/store/read.o: $(wildcard $(MODEL))

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(LIBRARY_CFLAGS) -c -o $@ $<

define SET_RULE
$(BUILD)/%.$(1).o: %.c
	@mkdir -p $$(@D)
	$$(COMPILE) $$(call set_flags,$(1)) -c -o $$@ $$<
endef
$(foreach set,$(SETS),$(eval $(call SET_RULE,$(set))))

model: ctrlES
	rm -rf build/model
	$(MPIRUN) ./ctrlES learn --out build/model/box-v2.h5
	cp build/model/box-v2.h5 $(MODEL)
	$(MAKE) all

run: ctrlES
	$(MPIRUN) ./ctrlES

# PEER_PYTHON needs the packages that tests/bench/peers.py names. BENCH takes rows and options, such as "vae --rounds 3".
PEER_PYTHON ?= $(HOME)/peers/bin/python
bench: ctrlES
	$(PEER_PYTHON) tests/bench/compare.py $(BENCH)

clean:
	rm -rf build ctrlES

include tests/tests.mk
-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d)
