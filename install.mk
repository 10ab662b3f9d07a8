# Where things are installed, and how the programs find them. See src/base/sibling.h.

# The file is left alone unless it differs, so that running configure again rebuilds nothing.
CLEANFILES += layout.h layout.stamp
layout.h: layout.stamp ;
layout.stamp: Makefile
	$(AM_V_GEN)printf '#define LAYOUT_%s "%s"\n' PREFIX "$(prefix)" BIN "$(bindir)" \
		LIBEXEC "$(pkglibexecdir)" DATA "$(pkgdatadir)" >$@
	@cmp -s $@ layout.h || cp $@ layout.h
src/base/sibling.$(OBJEXT): layout.h

# share/ is to the programs in the build tree what $(pkgdatadir) is to the installed ones.
all-local:
	@$(MKDIR_P) share
	@for name in docs examples modules topologies; do \
		ln -sfnr "$(srcdir)/$$name" "share/$$name" || exit; \
	done
clean-local:
	rm -rf share

if !CROSS_COMPILING
pkgdata_DATA = share/topology.schema.json
endif
share/topology.schema.json: etlctl$(EXEEXT)
	@$(MKDIR_P) share
	$(AM_V_GEN)./etlctl$(EXEEXT) schema >$@.new && mv $@.new $@

# Whole folders are installed and distributed, but for what running and editing leave in them.
litter = \( -name .etl -o -name __pycache__ -o -name out -o -name '*~' -o -name '.*.sw?' \
	-o -name '.*_cache' -o -name .deps -o -name .dirstamp -o -name '*.o' -o -name '*.so' \)
list_files = list() { (cd "$(srcdir)" && find "$$@" $(litter) -prune -o -type f -print); }; list
copy_files = copy() { \
	while IFS= read -r file; do \
		if test -x "$(srcdir)/$$file"; then mode=755; else mode=644; fi; \
		(umask 022 && $(MKDIR_P) "$$1/$$(dirname "$$file")") && \
		$(INSTALL) -m $$mode "$(srcdir)/$$file" "$$1/$$file" || return; \
	done; }; copy
remove_files = remove() { while IFS= read -r file; do rm -f "$$1/$$file" || return; done; }; remove

samples = examples topologies
documents = README.md LICENSE CONTRIBUTING.md docs
# With these, the links between the documents work as they do in the source.
linked = $(samples) modules

install-data-local:
	@echo " installing $(samples) in '$(DESTDIR)$(pkgdatadir)'"
	@$(list_files) $(samples) | { $(copy_files) "$(DESTDIR)$(pkgdatadir)"; }
	@echo " installing $(documents) in '$(DESTDIR)$(docdir)'"
	@$(list_files) $(documents) | { $(copy_files) "$(DESTDIR)$(docdir)"; }
	@test "$(docdir)" = "$(pkgdatadir)" || { \
		ln -sfnr "$(DESTDIR)$(docdir)/docs" "$(DESTDIR)$(pkgdatadir)/docs" && \
		for name in $(linked); do \
			ln -sfnr "$(DESTDIR)$(pkgdatadir)/$$name" "$(DESTDIR)$(docdir)/$$name" || exit; \
		done; }

# What a user has added stays.
uninstall-hook:
	@$(list_files) $(samples) | { $(remove_files) "$(DESTDIR)$(pkgdatadir)"; }
	@$(list_files) $(documents) | { $(remove_files) "$(DESTDIR)$(docdir)"; }
	@test "$(docdir)" = "$(pkgdatadir)" || { rm -f "$(DESTDIR)$(pkgdatadir)/docs" && \
		for name in $(linked); do rm -f "$(DESTDIR)$(docdir)/$$name" || exit; done; }
	@rm -rf "$(DESTDIR)$(pkgdatadir)/modules/python/__pycache__" \
		"$(DESTDIR)$(pkgdatadir)/modules/python/fallback/__pycache__"
	@for folder in "$(DESTDIR)$(pkgdatadir)" "$(DESTDIR)$(docdir)" "$(DESTDIR)$(pkglibexecdir)"; do \
		test ! -d "$$folder" || find "$$folder" -depth -type d -empty -delete || exit; \
	done

dist-hook:
	chmod -R u+w $(distdir)
	find $(distdir) $(litter) -prune -exec rm -rf {} +

# PARTS selects from those that tests/install/check names, as in: make check-install PARTS=clone
check-install: dist
	$(srcdir)/tests/install/check $(distdir).tar.gz $(PARTS)

.PHONY: check-install
