/* The free space of the simulated disk. Each file and folder on it takes whole blocks. */
#ifndef ETL_FAULTS_SPACE_H
#define ETL_FAULTS_SPACE_H

#include <stdint.h>
#include <sys/statvfs.h>
#include <sys/types.h>

/* How much of a write fits, into a file that is `length` bytes long. */
size_t space_for_write(int64_t length, int64_t offset, size_t size);
void space_describe(struct statvfs64 *facts);

#endif
