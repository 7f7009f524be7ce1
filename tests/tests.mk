# Every tests/unit/test_NAME.c is one cmocka program; the other sources there are shared by all of them.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))

$(BUILD)/tests/%.o: LIBRARY_CFLAGS = $(call includes,cmocka)

$(BUILD)/libctrlES.a: $(OBJECTS) $(UNIT_SUPPORT)
	@rm -f $@
	@$(AR) rcs $@ $^

$(UNIT_TESTS): %: %.o $(BUILD)/libctrlES.a
	$(MPICC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(call libraries,cmocka)

.PHONY: test-unit
test-unit: $(UNIT_TESTS)
	@for test in $^; do $$test || exit 1; done
include tests/sets.mk
