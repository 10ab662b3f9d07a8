#ifndef ETL_ADAPTERS_REPLAY_H
#define ETL_ADAPTERS_REPLAY_H

/* In SPACE_STAGE, from a replay until the operator has heard of it: the time that it is from. */
#define REPLAY_KEY SLICE_LITERAL("replay")

#endif
