dist_man_MANS = \
	man/etlctl.1 \
	man/etlctl-flow.1 \
	man/etlctl-query.1 \
	man/etlctl-repair.1 \
	man/etlctl-watch.1 \
	man/etl-sources.5 \
	man/etl-stages.5 \
	man/etl-tests.5 \
	man/etl-topology.5 \
	man/etl-module.7 \
	man/etl-sql.7 \
	man/etl-sql-functions.7
