# Every tests/unit/test_NAME.c is one cmocka program; the other sources there are shared by all of them.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))

CMOCKA_CFLAGS ?= $(call includes,cmocka)
CMOCKA_LIBS ?= $(call libraries,cmocka)
$(BUILD)/tests/%.o: LIBRARY_CFLAGS = $(CMOCKA_CFLAGS)

$(BUILD)/libctrlES.a: $(OBJECTS) $(UNIT_SUPPORT)
	@rm -f $@
	@$(AR) rcs $@ $^

$(UNIT_TESTS): %: %.o $(BUILD)/libctrlES.a
	$(QUIETLY)$(MPICC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(call with_rpath,$(CMOCKA_LIBS))

PYTHON ?= $(shell sh .ci/setup --python)
SANITIZE := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: test test-unit test-sanitize test-program test-slurm test-macos test-arm64 objects lint format $(UNIT_TESTS:%=%.run)

test:
	@$(MAKE) $(IN_PARALLEL) all test-unit
	@$(MAKE) --no-print-directory test-program

test-unit: $(UNIT_TESTS:%=%.run)

$(UNIT_TESTS:%=%.run): %.run: %
	@PYTHON="$(PYTHON)" $< >$<.log 2>&1; status=$$?; cat $<.log; exit $$status

test-sanitize:
	@$(MAKE) $(IN_PARALLEL) test-unit BUILD=build/sanitize CFLAGS="$(SANITIZE)"

test-program: ctrlES $(BUILD)/tests/unit/test_fit
	$(PYTHON) -m pytest -q -rs $(wildcard tests/test_*.py)

# Starts a throwaway Slurm; needs root, and Debian's slurm-wlm and munge.
test-slurm: ctrlES
	$(PYTHON) -m pytest -q tests/checks/slurm_cluster.py

test-arm64: ctrlES
test-macos test-arm64:
	+tests/checks/$(@:test-%=%).sh

files = $(sort $(shell find kernels sim io mpi tests slurm docs -name '$(1)'))
PYTHON_FILES = $(call files,*.py)
TIDY_STAMPS = $(patsubst %,build/tidy/%.ok,$(call files,*.c))
TIDY_SET ?= $(word 2,$(SETS) portable)

# Every source of the tree, compiled but not linked.
objects: $(OBJECTS) $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_vec.c,$(call files,*.c)))

lint:
	@echo clang-format
	@clang-format --dry-run -Werror $(call files,*.[ch])
	shellcheck -x .ci/run .ci/setup $(call files,*.sh)
	ruff check $(PYTHON_FILES)
	ruff format --check $(PYTHON_FILES)
	mypy $(filter-out tests/%,$(PYTHON_FILES))
	@$(MAKE) $(IN_PARALLEL) -k $(TIDY_STAMPS)

# clang-tidy also gives clang's own warnings.
build/tidy/%.c.ok: %.c .clang-tidy $(call files,*.h)
	@echo clang-tidy $<
	@clang-tidy --quiet $< -- $(LANGUAGE) $(WARNINGS) -fno-caret-diagnostics $(BLAS_CFLAGS) $(HDF5_CFLAGS) $(IO_CFLAGS) \
		$(addprefix -isystem ,$(shell $(MPICC) --showme:incdirs)) -I$(dir $(PLUGIN_HEADER)) \
		$(if $(filter %_vec.c,$<),$(call set_flags,$(TIDY_SET)))
	@mkdir -p $(@D) && touch $@

format:
	clang-format -i $(call files,*.[ch])
	ruff format $(PYTHON_FILES)

include tests/worlds.mk
include tests/sets.mk
