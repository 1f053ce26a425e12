dnl Lets phpize and PIE build the extension. It only finds the tools: cargo does the work, from packaging/Makefile.frag.

PHP_ARG_ENABLE([rsipc],
  [whether to enable rsipc],
  [AS_HELP_STRING([--enable-rsipc], [Enable cross-process locks, semaphores, tables, atomics and queues])])

AC_ARG_WITH([cargo],
  [AS_HELP_STRING([--with-cargo=PATH], [Path to cargo, if it is neither on PATH nor in ~/.cargo/bin])],
  [CARGO=$withval])

AC_ARG_VAR([LIBCLANG_PATH], [libclang, or the folder that holds it])

dnl configure keeps running `rm -f core` to remove core dumps, which would complain of the folder core/.
m4_divert_text([DEFAULTS], [[rm() {
  if test "$1 $2" = "-f core"; then shift 2; command rm -f "$@"; else command rm "$@"; fi
}]])

AC_DEFUN([RSIPC_CHECK_PHP], [
  AC_MSG_CHECKING([which PHP to build for])
  rsipc_php_version=`$PHP_CONFIG --version`
  rsipc_php_series=`echo "$rsipc_php_version" | cut -d. -f1,2`
  AC_MSG_RESULT([$rsipc_php_version])
  AS_CASE([$rsipc_php_series], [8.2|8.3|8.4|8.5], [],
    [AC_MSG_ERROR([rsipc needs PHP 8.2 to 8.5, but $PHP_CONFIG is for $rsipc_php_version: choose another with --with-php-config=PATH])])
  AS_IF([test ! -f "$phpincludedir/main/php.h"],
    [AC_MSG_ERROR([PHP's headers are not in $phpincludedir: install them (Debian: apt install php$rsipc_php_series-dev)])])
  AS_IF([test ! -x "$PHP_EXECUTABLE"],
    [AC_MSG_ERROR([PHP's command line is not at $PHP_EXECUTABLE: install it (Debian: apt install php$rsipc_php_series-cli)])])
  dnl cargo runs build scripts in other folders.
  RSIPC_PHP_CONFIG=`command -v "$PHP_CONFIG"`
  RSIPC_PHP_CONFIG=`realpath "$RSIPC_PHP_CONFIG"`
])

AC_DEFUN([RSIPC_CHECK_CARGO], [
  rsipc_rust_needed=`sed -n 's/^rust-version = "\(.*\)"/\1/p' "$abs_srcdir/Cargo.toml"`
  AS_IF([test -z "$CARGO"], [AC_PATH_PROG([CARGO], [cargo], [cargo], [$PATH:${CARGO_HOME:-$HOME/.cargo}/bin])])
  AC_MSG_CHECKING([for Rust $rsipc_rust_needed or later])
  rsipc_rust_found=`"$CARGO" --version 2>&AS_MESSAGE_LOG_FD | cut -d' ' -f2`
  AC_MSG_RESULT([${rsipc_rust_found:-no}])
  AS_IF([test -z "$rsipc_rust_found"],
    [AC_MSG_ERROR([cannot run $CARGO: install Rust $rsipc_rust_needed or later (https://rustup.rs), or give --with-cargo=PATH])])
  AS_VERSION_COMPARE([$rsipc_rust_found], [$rsipc_rust_needed],
    [AC_MSG_ERROR([$CARGO is $rsipc_rust_found: install Rust $rsipc_rust_needed or later (https://rustup.rs), or give --with-cargo=PATH])])
  dnl cargo looks for rustc on PATH, where its own folder may not be.
  RSIPC_RUST_BIN=`command -v "$CARGO"`
  RSIPC_RUST_BIN=`dirname "$RSIPC_RUST_BIN"`
])

dnl Looks where bindgen will. libclang-cpp is another library.
AC_DEFUN([RSIPC_CHECK_LIBCLANG], [
  AC_MSG_CHECKING([for libclang])
  rsipc_places=${LIBCLANG_PATH:-"`${LLVM_CONFIG_PATH:-llvm-config} --libdir 2>/dev/null` `echo "$LD_LIBRARY_PATH" | tr : ' '` /usr/local/llvm*/lib* /usr/local/lib* /usr/lib*"}
  rsipc_libclang=`find -H $rsipc_places -maxdepth 3 '(' -name 'libclang.so*' -o -name 'libclang-*.so*' ')' ! -name 'libclang-cpp*' 2>/dev/null | sed -n 1p`
  AC_MSG_RESULT([${rsipc_libclang:-no}])
  AS_IF([test -z "$rsipc_libclang"],
    [AC_MSG_ERROR([libclang was not found${LIBCLANG_PATH:+ in $LIBCLANG_PATH}: install it (Debian: apt install libclang-dev), or set LIBCLANG_PATH to its folder])])
])

if test "$PHP_RSIPC" != "no"; then
  AS_IF([test "`uname -s`" != Linux], [AC_MSG_ERROR([rsipc runs only on Linux])])
  RSIPC_CHECK_PHP
  RSIPC_CHECK_CARGO
  RSIPC_CHECK_LIBCLANG

  RSIPC_TARGET=${CARGO_TARGET_DIR:-$abs_builddir/target/php-$rsipc_php_version}
  PHP_SUBST([CARGO])
  PHP_SUBST([LIBCLANG_PATH])
  PHP_SUBST([RSIPC_PHP_CONFIG])
  PHP_SUBST([RSIPC_RUST_BIN])
  PHP_SUBST([RSIPC_TARGET])
  PHP_ADD_MAKEFILE_FRAGMENT([$abs_srcdir/packaging/Makefile.frag], [$abs_srcdir], [.])
fi
