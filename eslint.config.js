"use strict";

// scripts/lint installs these packages and puts them on NODE_PATH.
const js = require("@eslint/js");
const globals = require("globals");

const page = "src/dashboard/web/*.js";

module.exports = [
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  { ignores: [page], languageOptions: { globals: globals.node } },
  { files: [page], languageOptions: { globals: globals.browser } },
];
