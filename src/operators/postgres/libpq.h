/* libpq, loaded on first use. Linking it would have every etlctl process map some twenty libraries
 * for Kerberos, LDAP and TLS, whether or not its stage talks to PostgreSQL. */
#ifndef ETL_OPERATORS_POSTGRES_LIBPQ_H
#define ETL_OPERATORS_POSTGRES_LIBPQ_H
#ifdef HAVE_LIBPQ

#include "base/error.h"

#include <libpq-fe.h>

/* clang-format off */
#define LIBPQ_FUNCTIONS(X) \
    X(cancel) X(clear) X(connectdbParams) X(conninfoFree) X(conninfoParse) X(consumeInput) \
    X(errorMessage) X(finish) X(flush) X(fname) X(freeCancel) X(freemem) X(ftype) X(getCancel) \
    X(getResult) X(getisnull) X(getlength) X(getvalue) X(isBusy) X(nfields) X(putCopyData) \
    X(putCopyEnd) X(resultErrorField) X(resultErrorMessage) X(resultStatus) X(sendQueryParams) \
    X(setNoticeReceiver) X(setSingleRowMode) X(setnonblocking) X(socket) X(status) \
    X(transactionStatus)
/* clang-format on */

/* Each function under its name without the PQ. */
struct libpq {
#define LIBPQ_MEMBER(name) __typeof__(PQ##name) *(name);
    LIBPQ_FUNCTIONS(LIBPQ_MEMBER)
#undef LIBPQ_MEMBER
};

/* Any thread may call it. The library stays loaded. */
const struct libpq *libpq_load(struct error *err);

#endif
#endif
