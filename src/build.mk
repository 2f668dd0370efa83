# Builds the program, and shows it at work.

# Optional libraries are used where pkg-config finds them; WITH_ISAL=no leaves one out.
found = $(shell $(PKG_CONFIG) --exists $(1) 2>/dev/null && echo yes)
WITH_ISAL ?= $(call found,libisal)
WITH_ZSTD ?= $(call found,libzstd)
WITH_SNAPPY ?= $(call found,snappy)
WITH_LZ4 ?= $(call found,liblz4)
WITH_LZMA ?= $(call found,liblzma)
WITH_ARCHIVE ?= $(call found,libarchive)
# Debian's libbz2 has no file for pkg-config.
WITH_BZ2 ?= $(shell $(CC) $(CPPFLAGS) -include bzlib.h -E -x c /dev/null >/dev/null 2>&1 && echo yes)
LIBRARIES := zlib
FEATURES :=
ifeq ($(WITH_ISAL),yes)
LIBRARIES += libisal
FEATURES += -DHAVE_ISAL
endif
ifeq ($(WITH_ZSTD),yes)
LIBRARIES += libzstd
FEATURES += -DHAVE_ZSTD
endif
ifeq ($(WITH_LZ4),yes)
LIBRARIES += liblz4
FEATURES += -DHAVE_LZ4
endif

# These are not linked, but loaded by the first file that needs one (base/system/library.h).
LAZY_LIBRARIES :=
ifeq ($(WITH_SNAPPY),yes)
LAZY_LIBRARIES += snappy
FEATURES += -DHAVE_SNAPPY
endif
ifeq ($(WITH_LZMA),yes)
LAZY_LIBRARIES += liblzma
FEATURES += -DHAVE_LZMA
endif
ifeq ($(WITH_BZ2),yes)
LAZY_LIBRARIES += libbz2
FEATURES += -DHAVE_BZ2
endif
ifeq ($(WITH_ARCHIVE),yes)
LAZY_LIBRARIES += libarchive
FEATURES += -DHAVE_ARCHIVE
endif
SYSTEM_LIBS := -lm -pthread $(if $(LAZY_LIBRARIES),-ldl)

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes

# The shared library is made of the same objects. Nobody may replace a function of ours at load
# time, so the compiler inlines as it would for a program. A fused multiply-add would round
# differently, so a CPU that has one may not use it. The library must never abort its host, so only
# the builds for sanitizers and fuzzing keep their asserts, with -UNDEBUG.
OWN_CFLAGS := -std=c11 -DNDEBUG -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -pthread -Isrc $(WARNINGS) $(FEATURES) \
	-fPIC -fno-semantic-interposition -ffp-contract=off \
	$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null) \
	$(shell $(PKG_CONFIG) --cflags $(filter-out libbz2,$(LAZY_LIBRARIES)) 2>/dev/null) \
	$(shell $(PKG_CONFIG) --cflags libxxhash 2>/dev/null)
OWN_LIBS := $(shell $(PKG_CONFIG) --libs $(LIBRARIES) 2>/dev/null || echo -lz) $(SYSTEM_LIBS)

COMPILE = $(CC) $(OWN_CFLAGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(OWN_LIBS) $(LDLIBS)

PROGRAM := $(BUILD)/ctrbatch
SOURCE_FILES := $(sort $(shell find src -name '*.[ch]' -o -name '*.inc'))
SOURCES := $(filter-out src/package/% src/python/%,$(filter %.c,$(SOURCE_FILES)))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
LIBRARY_OBJECTS := $(filter-out $(BUILD)/src/cli/%,$(OBJECTS))
# The sources that an optional library changes; if a header asked for one, that would be all.
ASKING = $(shell grep -l HAVE_ $(SOURCE_FILES))
FEATURE_SOURCES = $(if $(filter %.h %.inc,$(ASKING)),$(SOURCES),$(filter %.c,$(ASKING)))
MANUALS := $(wildcard man/*.[1-9])
SAMPLE_LOGS := $(sort $(wildcard $(addprefix samples/*.,csv ffm libsvm tsv txt vw)))

.PHONY: all demo clean FORCE
all: $(PROGRAM)

$(PROGRAM): $(OBJECTS) $(BUILD)/link-flags
	$(LINK)

$(BUILD)/%.o: %.c $(BUILD)/compile-flags
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

-include $(OBJECTS:.o=.d)

# Keeps a text in the target, and touches it only when the text changes.
quote = '$(subst ','\'',$(1))'
remember = mkdir -p $(@D) && printf '%s\n' $(call quote,$(1)) >$@.$$$$ && \
	if cmp -s $@.$$$$ $@; then rm $@.$$$$; else mv $@.$$$$ $@; fi

require_header = $(COMPILE) -include $(1) -E -x c /dev/null >/dev/null || { \
	echo "ctrbatch needs a C compiler and $(1): run 'make deps', or install $(2)." >&2; exit 1; }

$(BUILD)/compile-flags: FORCE
	@$(call require_header,zlib.h,zlib1g-dev (elsewhere zlib-devel))
	@$(call require_header,xxhash.h,libxxhash-dev (elsewhere xxhash-devel))
	@$(call remember,$(COMPILE))

$(BUILD)/link-flags: FORCE
	@$(call remember,$(LDFLAGS) $(OWN_LIBS) $(LDLIBS) $(SOURCES))

demo: $(PROGRAM)
	@mkdir -p $(BUILD)/demo
	@set -e; show() { printf '\n$$ %s\n' "$$*"; "$$@"; }; \
	for log in $(SAMPLE_LOGS); do \
		name=$${log##*/}; \
		show $(PROGRAM) $$log -f -o $(BUILD)/demo/$${name%.*}.arrow; \
	done; \
	show $(PROGRAM) head -n 3 $(BUILD)/demo/slot.arrow; \
	show $(PROGRAM) schema samples/clicks.csv

clean:
	rm -rf $(BUILD)
