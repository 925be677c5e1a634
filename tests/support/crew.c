#include "support/crew.h"

#include <stdatomic.h>

#include "tests/harness/harness.h"

static void count_call(void *calls, size_t part) {
    atomic_fetch_add((atomic_int *)calls + part, 1);
}

Test(crew, each_part_is_done_once_by_any_number_of_threads) {
    for (size_t size = 1; size <= 4; size++) {
        dc_crew *crew = dc_crew_new(size);
        for (size_t parts = 0; parts < DC_CREW_PARTS; parts++) {
            atomic_int calls[DC_CREW_PARTS] = {0};
            dc_crew_run(crew, parts, count_call, calls);
            for (size_t part = 0; part < DC_CREW_PARTS; part++)
                if (calls[part] != (part < parts))
                    cr_assert_fail("part %zu of %zu was done %d times", part, parts, calls[part]);
        }
        dc_crew_free(crew);
    }
}
