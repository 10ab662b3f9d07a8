#include "unit.h"

#include <stdlib.h>

int main(void)
{
    mem_adopt_jansson();
    TCase *(*const cases[])(void) = {json_tests,  field_tests,     splitter_tests, codec_tests,
                                     blame_tests, schedule_tests,  value_tests,    measure_tests,
                                     place_tests, statement_tests, store_tests,    program_tests};
    Suite *suite = suite_create("unit");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        TCase *tests = cases[i]();
        tcase_set_timeout(tests, 120);
        suite_add_tcase(suite, tests);
    }
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
