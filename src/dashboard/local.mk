libetl_a_SOURCES += \
	src/dashboard/launcher.c \
	src/dashboard/launcher.h

dashboard_assets = \
	src/dashboard/web/app.js \
	src/dashboard/web/chart.js \
	src/dashboard/web/dom.js \
	src/dashboard/web/figures.js \
	src/dashboard/web/format.js \
	src/dashboard/web/graph.css \
	src/dashboard/web/graph.js \
	src/dashboard/web/icon.svg \
	src/dashboard/web/index.html \
	src/dashboard/web/layout.js \
	src/dashboard/web/lists.js \
	src/dashboard/web/page.css \
	src/dashboard/web/panel.css \
	src/dashboard/web/panel.js \
	src/dashboard/web/status.js \
	src/dashboard/web/summary.js \
	src/dashboard/web/viewport.js
EXTRA_DIST += $(dashboard_assets)

if DASHBOARD
pkglibexec_PROGRAMS += etl-dashboard
etl_dashboard_SOURCES = \
	src/dashboard/assets.h \
	src/dashboard/guard.c \
	src/dashboard/guard.h \
	src/dashboard/history.c \
	src/dashboard/history.h \
	src/dashboard/main.c \
	src/dashboard/metrics.c \
	src/dashboard/metrics.h \
	src/dashboard/monitor.c \
	src/dashboard/monitor.h \
	src/dashboard/recent.c \
	src/dashboard/recent.h \
	src/dashboard/routes.c \
	src/dashboard/routes.h \
	src/dashboard/server.c \
	src/dashboard/server.h \
	src/dashboard/worker.c \
	src/dashboard/worker.h
nodist_etl_dashboard_SOURCES = dashboard_assets.c
etl_dashboard_CPPFLAGS = $(AM_CPPFLAGS) $(MICROHTTPD_CFLAGS)
etl_dashboard_LDADD = $(LDADD) $(MICROHTTPD_LIBS)
endif

CLEANFILES += dashboard_assets.c
dashboard_assets.c: src/dashboard/local.mk $(dashboard_assets)
	$(AM_V_GEN)table=assets files='$(dashboard_assets)'; $(EMBED)
