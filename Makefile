# Name MPICC, or any of BLAS_, HDF5_ and IO_ CFLAGS and LIBS, to use libraries that pkg-config does not know.
MPICC ?= mpicc
CFLAGS ?= -O2 -g
BUILD ?= build/release
RANKS ?= 4
PREFIX ?= /usr/local
MPIRUN ?= mpirun
LAUNCH = $(MPIRUN) --allow-run-as-root --oversubscribe -np $(RANKS)
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
IN_PARALLEL = --no-print-directory $(if $(filter --jobserver%,$(MAKEFLAGS)),,-j$(JOBS))

# The other goals wait for setup, and then get a make of their own, which sees what it installed.
ifneq ($(filter setup,$(MAKECMDGOALS)),)
AFTER_SETUP := $(filter-out setup,$(MAKECMDGOALS))
.PHONY: $(MAKECMDGOALS)
setup:
	@sh .ci/setup $(or $(AFTER_SETUP),test)
	$(if $(AFTER_SETUP),@$(MAKE) $(AFTER_SETUP))
$(AFTER_SETUP): setup
	@:
else

BREW := $(shell brew --prefix 2>/dev/null)
PKG_CONFIG := PKG_CONFIG_PATH="$(PKG_CONFIG_PATH)$(if $(BREW),:$(BREW)/opt/openblas/lib/pkgconfig)" pkg-config
includes = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(1)))
libraries = $(shell $(PKG_CONFIG) --libs $(1))

BLAS_PACKAGES = openblas $(shell $(PKG_CONFIG) --exists lapacke && echo lapacke)
BLAS_CFLAGS ?= $(call includes,$(BLAS_PACKAGES))
BLAS_LIBS ?= $(call libraries,$(BLAS_PACKAGES))
HDF5_CFLAGS ?= $(call includes,hdf5)
HDF5_LIBS ?= $(call libraries,hdf5)
# giflib has no file for pkg-config. Its prefix is the system's, Homebrew's, or that of the other two.
IO_CFLAGS ?= $(call includes,jansson libzip zlib) $(if $(BREW),-isystem $(BREW)/include)
IO_LIBS ?= $(call libraries,jansson libzip zlib) $(if $(BREW),-L$(BREW)/lib) -lgif

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wvla
LANGUAGE := -std=c11 -D_XOPEN_SOURCE=700 -D_DEFAULT_SOURCE -D_DARWIN_C_SOURCE -ffp-contract=off -fno-math-errno -I.
# V=1 shows the compiler's whole command lines.
QUIETLY = $(if $(V),,@echo building $@;)
COMPILE = $(MPICC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP

# Every folder of libraries is also searched at run time, so that nothing needs LD_LIBRARY_PATH.
comma := ,
with_rpath = $(1) $(patsubst -L%,-Wl$(comma)-rpath$(comma)%,$(filter -L%,$(1)))
LIBS = $(call with_rpath,$(BLAS_LIBS) $(HDF5_LIBS) $(IO_LIBS)) -ldl -lm

# Each kernels/NAME_vec.c is compiled once for every instruction set; kernels/simd/isa.h lists the same sets.
MACHINE := $(shell $(MPICC) -dumpmachine 2>/dev/null)
SETS := portable $(if $(filter x86_64%,$(MACHINE)),avx2 avx2_vnni avx512 avx512_vnni) \
	$(if $(filter aarch64% arm64%,$(MACHINE)),neon neon_dot)
FLAGS_avx2 := -mavx2 -mfma
FLAGS_avx2_vnni := $(FLAGS_avx2) -mavxvnni
FLAGS_avx512 := $(FLAGS_avx2) -mavx512f -mavx512bw
FLAGS_avx512_vnni := $(FLAGS_avx512) -mavx512vnni
# On arm64, gcc's first scheduling pass makes the tiles spill. Clang has no such flag.
FLAGS_neon := $(shell $(MPICC) -Werror -fno-schedule-insns -E - </dev/null >/dev/null 2>&1 && echo -fno-schedule-insns)
FLAGS_neon_dot := $(FLAGS_neon) -march=armv8.2-a+dotprod
set_flags = $(FLAGS_$(1)) -DISA_SET=$(1) -DVEC_HEADER='"kernels/simd/$(firstword $(subst _, ,$(1))).h"'

SOURCES := $(sort $(wildcard $(foreach top,kernels sim io mpi,$(top)/*.c $(top)/*/*.c)))
VEC_SOURCES := $(filter %_vec.c,$(SOURCES))
OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_vec.c mpi/main.c,$(SOURCES))) \
	$(foreach set,$(SETS),$(VEC_SOURCES:%.c=$(BUILD)/%.$(set).o))

.PHONY: all model run bench install uninstall dist clean
.DELETE_ON_ERROR:

all: ctrlES

ctrlES: $(BUILD)/ctrlES
	rm -f $@ && cp $< $@

$(BUILD)/ctrlES: $(BUILD)/mpi/main.o $(OBJECTS)
	$(QUIETLY)$(MPICC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/kernels/%.o: LIBRARY_CFLAGS = $(BLAS_CFLAGS)
$(BUILD)/io/%.o: LIBRARY_CFLAGS = $(HDF5_CFLAGS) $(IO_CFLAGS)

# Without its model the program still builds, and can learn one.
MODEL := sim/model/box-v2.h5
$(BUILD)/io/store/read.o: LIBRARY_CFLAGS += $(if $(wildcard $(MODEL)),-DBUILTIN_MODEL='"$(MODEL)"')
$(BUILD)/io/store/read.o: $(wildcard $(MODEL))
$(BUILD)/io/worlds/gym.o: io/worlds/gym_helper.py
$(BUILD)/io/report/page.o: io/report/page.css

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(QUIETLY)$(COMPILE) $(LIBRARY_CFLAGS) -c -o $@ $<

define SET_RULE
$(BUILD)/%.$(1).o: %.c
	@mkdir -p $$(@D)
	$$(QUIETLY)$$(COMPILE) $$(call set_flags,$(1)) -c -o $$@ $$<
endef
$(foreach set,$(SETS),$(eval $(call SET_RULE,$(set))))

model: ctrlES
	rm -rf build/model
	$(LAUNCH) ./ctrlES learn --out build/model/box-v2.h5
	cp build/model/box-v2.h5 $(MODEL)
	$(MAKE) all

run:
	@$(MAKE) $(IN_PARALLEL) all
	$(LAUNCH) ./ctrlES

INSTALLED = $(DESTDIR)$(PREFIX)
PLUGIN_HEADER := io/worlds/ctrles_world.h
SLURM_FILES := $(wildcard slurm/*.sh)

install: $(BUILD)/ctrlES
	install -d "$(INSTALLED)/bin" "$(INSTALLED)/include" "$(INSTALLED)/share/ctrlES/slurm"
	install -m 755 $< "$(INSTALLED)/bin"
	install -m 644 $(PLUGIN_HEADER) "$(INSTALLED)/include"
	install -m 755 $(SLURM_FILES) "$(INSTALLED)/share/ctrlES/slurm"

uninstall:
	rm -f "$(INSTALLED)/bin/ctrlES" "$(INSTALLED)/include/$(notdir $(PLUGIN_HEADER))"
	rm -f $(SLURM_FILES:%="$(INSTALLED)/share/ctrlES/%")
	-rmdir "$(INSTALLED)/share/ctrlES/slurm" "$(INSTALLED)/share/ctrlES"

RELEASE = ctrlES-$(shell sed -n 's/.*CTRLES_VERSION "\(.*\)"/\1/p' io/version.h)

dist:
	@mkdir -p build
	git archive --prefix=$(RELEASE)/ -o build/$(RELEASE).tar.gz HEAD

# PEER_PYTHON needs the packages that tests/bench/peers.py names. BENCH takes rows and options, such as "vae --rounds 3".
PEER_PYTHON ?= python3
bench: ctrlES
	$(PEER_PYTHON) tests/bench/compare.py $(BENCH)

clean:
	rm -rf build ctrlES

include tests/tests.mk
-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d)
endif
