EXTRA_DIST += packaging tests/packaging

deb:
	$(srcdir)/scripts/deb

# These two make a fresh root with debootstrap, so they need root or sudo, and the network.
check-deb:
	$(srcdir)/tests/packaging/deb

check-readme:
	$(srcdir)/tests/packaging/readme $(ARGS)

.PHONY: deb check-deb check-readme
