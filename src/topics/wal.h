/* Puts on disk what SQLite finds in a database's write-ahead log. A writer that was killed before
 * its sync, or whose sync failed, leaves a commit that SQLite will recover but that power loss
 * could still undo, so nobody may build on it until then. Call these once connected. */
#ifndef ETL_TOPICS_WAL_H
#define ETL_TOPICS_WAL_H

#include "base/error.h"

/* For a reader, which may not write the log. */
MUST_CHECK bool wal_sync_recovered(const char *database, struct error *err);
/* For the one writer. It also syncs the files' names, a failure of which SQLite ignores. */
MUST_CHECK bool wal_sync_inherited(const char *database, struct error *err);

#endif
