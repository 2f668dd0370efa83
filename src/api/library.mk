# libctrbatch: the program's objects without src/cli, as a shared and a static library.

LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
OBJCOPY ?= objcopy

VERSION := $(shell sed -n 's/.*define CTRBATCH_VERSION "\(.*\)"/\1/p' src/base/version.h)
SONAME := libctrbatch.so.0
SHARED_LIBRARY := $(BUILD)/libctrbatch.so.$(VERSION)
SHARED_LINKS := $(BUILD)/$(SONAME) $(BUILD)/libctrbatch.so
STATIC_LIBRARY := $(BUILD)/libctrbatch.a
PKG_CONFIG_FILE := $(BUILD)/ctrbatch.pc
PUBLIC_HEADERS := $(sort $(wildcard src/ctrbatch/*.h))
LIBRARY_FILES := $(SHARED_LIBRARY) $(SHARED_LINKS) $(STATIC_LIBRARY) $(PKG_CONFIG_FILE)

# The prefix alone would let out the formats ctr-csv and ctr-svm.
EXPORTS := ctr_channel_* ctr_future_* ctr_job_* ctr_pool_* ctr_reader_* ctr_scratch_* \
	ctr_transformer_* ctr_version

.PHONY: library
all: library
library test-values test-cli/library test-peers/opencl: $(LIBRARY_FILES)

$(BUILD)/exports.map: FORCE
	@$(call remember,CTRBATCH_0 { global: $(EXPORTS:=;) local: *; };)

$(SHARED_LIBRARY): $(LIBRARY_OBJECTS) $(BUILD)/exports.map $(BUILD)/link-flags
	$(LINK) -shared -Wl,-soname,$(SONAME) -Wl,--version-script,$(BUILD)/exports.map

$(SHARED_LINKS): $(SHARED_LIBRARY)
	ln -sf $(<F) $@

# One object, so that all but the exports can be made local. With -flto, gcc must be told to finish
# compiling it, or objcopy would find no symbols; clang does so anyway, and refuses the flag.
PARTIAL_LINK_FLAGS = $(if $(filter -flto%,$(CFLAGS)),$(CFLAGS) $(shell \
	$(CC) -flinker-output=nolto-rel -E -x c /dev/null >/dev/null 2>&1 && echo -flinker-output=nolto-rel))

$(STATIC_LIBRARY): $(LIBRARY_OBJECTS) $(BUILD)/exports.map $(BUILD)/link-flags
	$(CC) $(PARTIAL_LINK_FLAGS) -r -nostdlib -o $(@:.a=.o) $(LIBRARY_OBJECTS)
	$(OBJCOPY) --wildcard $(EXPORTS:%=--keep-global-symbol='%') $(@:.a=.o)
	rm -f $@ && $(AR) rcsD $@ $(@:.a=.o) && rm $(@:.a=.o)

STATIC_LIBS = $(shell $(PKG_CONFIG) --static --libs $(LIBRARIES) 2>/dev/null || echo -lz) $(SYSTEM_LIBS)

under_prefix = $(patsubst $(PREFIX)/%,$${prefix}/%,$(1))

define PKG_CONFIG_TEXT
prefix=$(PREFIX)
libdir=$(call under_prefix,$(LIBDIR))
includedir=$(call under_prefix,$(INCLUDEDIR))

Name: ctrbatch
Description: Reads CTR logs into training batches
Version: $(VERSION)
Cflags: -I$${includedir}
Libs: -L$${libdir} -lctrbatch
Libs.private: $(strip $(STATIC_LIBS))
endef

# Removed first, since `sudo make install` may have left one that belongs to root.
$(PKG_CONFIG_FILE): export TEXT = $(PKG_CONFIG_TEXT)
$(PKG_CONFIG_FILE): FORCE
	@mkdir -p $(@D) && printf '%s\n' "$$TEXT" | cmp -s - $@ || { rm -f $@; printf '%s\n' "$$TEXT" >$@; }
