/* The names in a topology file, as far as they can be made out of one that is being written.
 * No value is checked or expanded, so nothing that the file names is read, loaded or run. */
#ifndef ETL_CONFIG_OUTLINE_H
#define ETL_CONFIG_OUTLINE_H

#include "config/option.h"

/* Gives a new object, perhaps empty, whose keys are the stages that have one of `roles`, each with
 * the name of its role. With `outputs`, it also has STAGE.OUTPUT for named outputs and dead
 * letters, and leaves out the main output that a sink lacks. */
json_t *outline_read(const char *path, unsigned roles, bool outputs);

#endif
