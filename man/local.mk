dist_man_MANS = man/etlctl.1 man/etl-topology.5 man/etl-stages.5 man/etl-module.7
