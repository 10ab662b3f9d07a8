/* The contract of engine.h and inspect.h, on both engines, and what is particular to each.
 *
 * ETL_TEST_BROKERS gives the address of a Kafka broker. Check's CK_RUN_CASE (embedded or kafka) and
 * CK_RUN_SUITE pick a part, and CK_VERBOSITY=verbose lists each test. */
#include "harness.h"

#include <stdlib.h>

int main(void)
{
    SRunner *runner = srunner_create(commits_suite());
    srunner_add_suite(runner, reading_suite());
    srunner_add_suite(runner, state_suite());
    srunner_add_suite(runner, inspection_suite());
    srunner_add_suite(runner, files_suite());
    srunner_add_suite(runner, cluster_suite());
    srunner_add_suite(runner, hosts_suite());
    srunner_add_suite(runner, mail_suite());
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
