# Appended to phpize's Makefile by config.m4.

all build-modules: modules/rsipc.so

# The sources are listed so that `sudo make install` after `make` has no need of root's own cargo.
modules/rsipc.so: Makefile $(shell find $(addprefix $(top_srcdir)/,Cargo.toml Cargo.lock build.rs src core) -type f)
	PATH="$$PATH:$(RSIPC_RUST_BIN)" PHP="$(PHP_EXECUTABLE)" PHP_CONFIG="$(RSIPC_PHP_CONFIG)" \
		$(if $(LIBCLANG_PATH),LIBCLANG_PATH="$(LIBCLANG_PATH)") \
		"$(CARGO)" build --release --locked --config "$(top_srcdir)/.cargo/config.toml" \
		--manifest-path "$(top_srcdir)/Cargo.toml" --target-dir "$(RSIPC_TARGET)"
	mkdir -p modules
	install -m 755 "$(RSIPC_TARGET)/release/librsipc.so" $@

# Each namespace makes a private folder for its queues in it. A user who installs into a PHP of their own may not.
install: install-data-folder
install-data-folder:
	@test -d "$(INSTALL_ROOT)/var/lib/rsipc" || install -d -m 1777 "$(INSTALL_ROOT)/var/lib/rsipc" \
		|| echo "For queues, run 'install -d -m 1777 /var/lib/rsipc' as root, or set dir in the DSN."

# `make test` only shows that the library loads and locks. The whole suite is scripts/test.
PHP_TEST_SHARED_EXTENSIONS = -d extension=rsipc
TESTS = $(top_srcdir)/php-tests/install/smoke.phpt

# PHP's `clean` deletes every *.a and *.so below here, which cargo would not notice in full.
clean: clean-cargo
clean-cargo:
	rm -rf "$(top_builddir)/target"

.PHONY: clean-cargo install-data-folder
