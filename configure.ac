AC_PREREQ([2.69])
AC_INIT([etlctl], [0.1.0])
AC_CONFIG_SRCDIR([src/topics/engine.h])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_MKDIR_P
PKG_PROG_PKG_CONFIG

dnl NEED(VARIABLE, pkg-config module, Debian package)
AC_DEFUN([NEED], [PKG_CHECK_MODULES([$1], [$2], [],
    [AC_MSG_ERROR([$2 is missing; on Debian or Ubuntu, install $3])])])
NEED([KAFKA], [rdkafka >= 2.0.2], [librdkafka-dev])
NEED([YAML], [yaml-0.1], [libyaml-dev])
NEED([JANSSON], [jansson >= 2.13], [libjansson-dev])
NEED([SQLITE], [sqlite3 >= 3.31], [libsqlite3-dev])
NEED([XXHASH], [libxxhash >= 0.8], [libxxhash-dev])
AC_CHECK_LIB([ev], [ev_run], [AC_SUBST([EV_LIBS], [-lev])],
    [AC_MSG_ERROR([libev is missing; on Debian or Ubuntu, install libev-dev])])
NEED([LZ4], [liblz4], [liblz4-dev])
NEED([ZLIB], [zlib], [zlib1g-dev])
NEED([MD], [libmd], [libmd-dev])
NEED([EXPAT], [expat], [libexpat1-dev])
NEED([GMP], [gmp], [libgmp-dev])
NEED([PCRE2], [libpcre2-8], [libpcre2-dev])
AC_CHECK_LIB([csv], [csv_parse], [AC_SUBST([CSV_LIBS], [-lcsv])],
    [AC_MSG_ERROR([libcsv is missing; on Debian or Ubuntu, install libcsv-dev])])
PKG_CHECK_MODULES([CHECK], [check >= 0.13], [],
    [AC_MSG_WARN([Check is missing, so the unit tests cannot be built; install check])])

AC_ARG_WITH([dashboard], [AS_HELP_STRING([--without-dashboard],
    [leave out etl-dashboard, which is otherwise built if libmicrohttpd is found])])
AS_CASE([$with_dashboard],
    [no], [],
    [yes], [NEED([MICROHTTPD], [libmicrohttpd >= 0.9.71], [libmicrohttpd-dev])],
    [PKG_CHECK_MODULES([MICROHTTPD], [libmicrohttpd >= 0.9.71], [], [with_dashboard=no
        AC_MSG_WARN([libmicrohttpd is missing, so --http will not work; install libmicrohttpd-dev])])])
AM_CONDITIONAL([DASHBOARD], [test "$with_dashboard" != no])

dnl libpq is loaded when a stage needs it, so only its header is used here.
AC_ARG_WITH([postgres], [AS_HELP_STRING([--without-postgres],
    [leave out the postgres stages, which are otherwise built if libpq is found])])
AS_CASE([$with_postgres],
    [no], [],
    [yes], [NEED([LIBPQ], [libpq >= 12], [libpq-dev])],
    [PKG_CHECK_MODULES([LIBPQ], [libpq >= 12], [], [with_postgres=no
        AC_MSG_WARN([libpq is missing, so postgres stages will not work; install libpq-dev])])])
AS_IF([test "$with_postgres" != no], [AC_SEARCH_LIBS([dlopen], [dl])
    LIBPQ_CFLAGS="$LIBPQ_CFLAGS -DHAVE_LIBPQ"])

dnl So is libpg_query, which has no pkg-config file. It is loaded by the name that linking gives,
dnl since the layout of its syntax trees changes with that.
AC_ARG_WITH([sql], [AS_HELP_STRING([--without-sql],
    [leave out the SQL parser, which is otherwise built if libpg_query is found])])
AS_IF([test "$with_sql" != no], [AC_CHECK_TOOL([READELF], [readelf], [false])
    AC_MSG_CHECKING([for libpg_query 15 or later])
    pg_query= other_libs=$LIBS LIBS="-lpg_query $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <pg_query.h>
#include <pg_query/pg_query.pb-c.h>
_Static_assert(PG_VERSION_NUM >= 150000, "too old");]], [[pg_query_scan("");]])],
        [pg_query=`$READELF -d conftest$EXEEXT | sed -n 's/.*\(libpg_query[[-.a-z0-9]]*\).*/\1/p'`])
    LIBS=$other_libs
    AC_MSG_RESULT([${pg_query:-no}])
    AS_IF([test -n "$pg_query"], [AC_SEARCH_LIBS([dlopen], [dl])
            AC_DEFINE([HAVE_PG_QUERY]) AC_DEFINE_UNQUOTED([PG_QUERY_LIBRARY], ["$pg_query"])],
        [test "$with_sql" = yes],
        [AC_MSG_ERROR([libpg_query is missing; on Debian or Ubuntu, install libpg-query-dev and libprotobuf-c-dev])],
        [AC_MSG_WARN([libpg_query is missing, so sql, filter, route and flow will not work; install libpg-query-dev and libprotobuf-c-dev])])])
AM_CONDITIONAL([SQL], [test -n "$pg_query"])

dnl COMPLETION_DIR(shell, default below DATADIR)
AC_DEFUN([COMPLETION_DIR], [AC_ARG_WITH([$1-completion-dir],
    [AS_HELP_STRING([--with-$1-completion-dir=DIR], [for $1's completion (DATADIR/$2)])])
    AS_CASE([$with_$1_completion_dir], [''|yes], [with_$1_completion_dir='${datadir}/$2'],
        [no], [with_$1_completion_dir=])
    AC_SUBST([$1completiondir], [$with_$1_completion_dir])])
COMPLETION_DIR([bash], [bash-completion/completions])
COMPLETION_DIR([zsh], [zsh/site-functions])
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [EXTRA_CFLAGS="$EXTRA_CFLAGS -Werror"])
AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes], [EXTRA_CFLAGS="$EXTRA_CFLAGS \
    -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([EXTRA_CFLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
