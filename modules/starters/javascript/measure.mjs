#!/usr/bin/env node
// Return one output, return nothing for none, or yield several; the function may be async. What
// you print goes to the log.
import { processor } from "./etl.cjs";

function measure({ word }) {
  if (word === "") return null;
  return { word, length: word.length };
}

processor(measure);
