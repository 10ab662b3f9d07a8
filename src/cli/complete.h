/* What may come next on a command line, for the scripts in completions/. It all follows from the
 * commands' tables: in a usage or a flag's value, a|b offers those words, and the names in
 * complete.c offer stages or files.
 *
 * The first line printed says what the shell is to add: files, folders, topologies or nothing. The
 * second is the part of the current word that stays, such as --only=a, and each further line is
 * what may follow that part, a tab, and a description. */
#ifndef ETL_CLI_COMPLETE_H
#define ETL_CLI_COMPLETE_H

#include "cli/command.h"

/* `argv` is the number of the word to complete, from 0, and then the words after "etlctl", with no
 * quotes. `commands` ends with NULL. */
enum exit_status complete(const struct command *const *commands, char **argv);

#endif
