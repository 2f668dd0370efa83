# Installing and packaging: install, uninstall, static, dist and deb.

DATADIR ?= $(PREFIX)/share
PKGCONFIGDIR ?= $(LIBDIR)/pkgconfig
BASH_COMPLETIONS ?= $(DATADIR)/bash-completion/completions
ZSH_COMPLETIONS ?= $(DATADIR)/zsh/site-functions
FISH_COMPLETIONS ?= $(DATADIR)/fish/vendor_completions.d
STRIP ?= strip

.PHONY: install uninstall static dist deb test-install

COMPLETIONS := $(addprefix $(BUILD)/completions.,bash zsh fish)

$(BUILD)/completions: src/package/completions.c $(LIBRARY_OBJECTS) $(BUILD)/link-flags
	$(COMPILE) $(LDFLAGS) -o $@ $< $(LIBRARY_OBJECTS) $(OWN_LIBS) $(LDLIBS)

$(COMPLETIONS): $(BUILD)/completions.%: $(BUILD)/completions
	@rm -f $@
	$< $* >$@

# Calls $(1) with the mode, the source and the place of each file, so that uninstall forgets none.
define each_installed_file
$(call $(1),755,$(PROGRAM),$(BINDIR)/ctrbatch)
$(foreach file,$(SHARED_LIBRARY) $(STATIC_LIBRARY),$(call $(1),644,$(file),$(LIBDIR)/$(notdir $(file))))
$(call $(1),644,$(PKG_CONFIG_FILE),$(PKGCONFIGDIR)/ctrbatch.pc)
$(foreach file,$(PUBLIC_HEADERS),$(call $(1),644,$(file),$(INCLUDEDIR)/ctrbatch/$(notdir $(file))))
$(foreach file,$(MANUALS),$(call $(1),644,$(file),$(MANDIR)/man$(subst .,,$(suffix $(file)))/$(notdir $(file))))
$(call $(1),644,$(BUILD)/completions.bash,$(BASH_COMPLETIONS)/ctrbatch)
$(call $(1),644,$(BUILD)/completions.zsh,$(ZSH_COMPLETIONS)/_ctrbatch)
$(call $(1),644,$(BUILD)/completions.fish,$(FISH_COMPLETIONS)/ctrbatch.fish)
endef

define newline


endef
install_file = install -D -m $(1) $(2) $(call quote,$(DESTDIR)$(3))$(newline)
remove_file = rm -f $(call quote,$(DESTDIR)$(3))$(newline)
INSTALLED_LINKS = $(foreach link,$(notdir $(SHARED_LINKS)),$(call quote,$(DESTDIR)$(LIBDIR)/$(link)))

install: $(PROGRAM) $(LIBRARY_FILES) $(COMPLETIONS)
	$(call each_installed_file,install_file)
	for link in $(INSTALLED_LINKS); do ln -sf $(notdir $(SHARED_LIBRARY)) "$$link" || exit; done
	@$(if $(DESTDIR),,echo "Programs that link libctrbatch.so may need ldconfig run, or LD_LIBRARY_PATH.")

uninstall:
	$(call each_installed_file,remove_file)
	rm -f $(INSTALLED_LINKS)
	@rmdir $(call quote,$(DESTDIR)$(INCLUDEDIR)/ctrbatch) 2>/dev/null || :

# The static program has those optional libraries that link statically. Only the sources that ask
# for them are compiled again.
STATIC_PROGRAM := $(BUILD)/static/ctrbatch
ifneq ($(filter static,$(MAKECMDGOALS)),)
links_statically = $(shell echo 'int main(void) { return 0; }' | \
	$(CC) $(LDFLAGS) -static -x c - -o /dev/null $(1) 2>/dev/null && echo yes)
# The little that is used of libarchive needs none of the libraries that its pkg-config file adds.
# Snappy is C++, and its own file does not say so.
static_flags = $(if $(filter $(LAZY_LIBRARIES),$(1)),\
	$(shell $(PKG_CONFIG) --libs $(1) 2>/dev/null || echo $(1:lib%=-l%)),\
	$(shell $(PKG_CONFIG) --static --libs $(1))) $(if $(filter snappy,$(1)),-lstdc++)
OPTIONAL := $(filter-out zlib,$(LIBRARIES)) $(LAZY_LIBRARIES)
STATIC_KEPT := $(foreach name,$(OPTIONAL),$(if $(call links_statically,$(call static_flags,$(name))),$(name)))
STATIC_LEFT_OUT := $(filter-out $(STATIC_KEPT),$(OPTIONAL))
STATIC_FEATURES := -DLINKS_STATICALLY \
	$(addprefix -UHAVE_,$(shell echo $(STATIC_LEFT_OUT:lib%=%) | tr a-z A-Z))
STATIC_LINKED := $(foreach name,$(STATIC_KEPT),$(call static_flags,$(name))) \
	$(shell $(PKG_CONFIG) --static --libs zlib 2>/dev/null || echo -lz) -lm -pthread $(LDLIBS)
STATIC_SOURCES := $(if $(STATIC_LEFT_OUT)$(LAZY_LIBRARIES),$(FEATURE_SOURCES))
STATIC_OBJECTS := $(STATIC_SOURCES:%.c=$(BUILD)/static/%.o)

ifneq ($(call links_statically,$(STATIC_LINKED)),yes)
$(error A static program needs libc.a and libz.a: install libc6-dev and zlib1g-dev \
	(elsewhere glibc-static and zlib-static))
endif

without_libisal := gzip is inflated by zlib, which is slower
without_libzstd := zstd can be neither read nor written
without_snappy := Parquet cannot be compressed with snappy
without_liblz4 := lz4 cannot be read
without_liblzma := xz cannot be read
without_libbz2 := bzip2 cannot be read
without_libarchive := tar archives cannot be read

static: $(STATIC_PROGRAM)
	@$(foreach name,$(STATIC_LEFT_OUT),echo "$(name) has no static form here, so $(without_$(name)).";) \
	echo "Copy $< to the cluster; it needs no library there."

$(STATIC_PROGRAM): $(filter-out $(STATIC_SOURCES:%.c=$(BUILD)/%.o),$(OBJECTS)) $(STATIC_OBJECTS) \
		$(BUILD)/link-flags $(BUILD)/static/flags
	$(CC) $(CFLAGS) $(LDFLAGS) -static -o $@ $(filter %.o,$^) $(STATIC_LINKED)
	$(STRIP) $@

$(STATIC_OBJECTS): $(BUILD)/static/%.o: %.c $(BUILD)/compile-flags $(BUILD)/static/flags
	@mkdir -p $(@D)
	$(COMPILE) $(STATIC_FEATURES) -MMD -MP -c -o $@ $<

$(BUILD)/static/flags: FORCE
	@$(call remember,$(STATIC_FEATURES) $(STATIC_LINKED))

-include $(STATIC_OBJECTS:.o=.d)
endif

# Of the last commit, with its time, so that anyone gets the same bytes from it.
TARBALL := $(BUILD)/ctrbatch-$(VERSION).tar.gz

dist:
	@test -e .git || { echo "make dist packs the last commit, so it needs a git checkout." >&2; exit 1; }
	@git diff --quiet HEAD || echo "The tarball leaves out the changes that are not committed." >&2
	@mkdir -p $(BUILD)
	git -c tar.umask=022 -c core.autocrlf=false archive --prefix=ctrbatch-$(VERSION)/ -o $(TARBALL:.gz=) HEAD
	gzip -9 --no-name --force $(TARBALL:.gz=)

# A second make, since the pkg-config file must name the package's own directories.
DEB_ROOT = $(BUILD)/deb/debian/ctrbatch

deb: export DEB_MAINTAINER ?= $(shell name=$$(git config user.name) && \
	address=$$(git config user.email) && echo "$$name <$$address>")
deb: $(PROGRAM) $(SHARED_LIBRARY) $(SHARED_LINKS) $(STATIC_LIBRARY) $(COMPLETIONS)
	@test -n "$$DEB_MAINTAINER" || { echo "A package names its maintainer: set git's user.name" \
		"and user.email, or DEB_MAINTAINER='NAME <ADDRESS>'." >&2; exit 1; }
	@command -v dpkg-shlibdeps >/dev/null || { \
		echo "make deb needs dpkg-dev: run 'make deps deb'." >&2; exit 1; }
	rm -rf $(BUILD)/deb
	@$(MAKE) --silent install DESTDIR=$(DEB_ROOT) PKG_CONFIG_FILE=$(BUILD)/deb/ctrbatch.pc PREFIX=/usr \
		LIBDIR=/usr/lib/$$(dpkg-architecture --query DEB_HOST_MULTIARCH) \
		ZSH_COMPLETIONS=/usr/share/zsh/vendor-completions
	sh src/package/deb.sh $(BUILD)/deb $(VERSION) $(SONAME) $(LAZY_LIBRARIES)

# Builds a clone of the last commit, so it sees no change that is not committed.
test-install: $(VENV)/has-test-packages $(VENV)/has-wheel-packages
	@$(PYTHON_ENVIRONMENT) $(VENV)/bin/python -m pytest tests/install $(PYTEST_FLAGS)
