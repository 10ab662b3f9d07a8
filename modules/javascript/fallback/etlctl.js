// etlctl puts this folder on NODE_PATH, for require("etlctl") where npm has not installed it.
"use strict";

module.exports = require("../etl.cjs");
