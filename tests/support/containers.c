#include <stdlib.h>

#include "support/arena.h"
#include "support/map.h"
#include "support/rng.h"
#include "support/utf8.h"
#include "tests/harness/harness.h"

Test(arena, zeroes_copies_and_refuses_overflow) {
    dc_arena arena = {0};
    const int *zeroes = dc_arena_alloc(&arena, 3, sizeof *zeroes);
    cr_expect(zeroes[0] == 0 && zeroes[2] == 0);
    cr_expect_not_null(dc_arena_copy(&arena, NULL, 0, 4));
    cr_expect_str_eq(dc_arena_printf(&arena, "%s-%d", dc_arena_text(&arena, "a"), 2), "a-2");
    cr_expect_null(dc_arena_alloc(&arena, SIZE_MAX / 2, 4));
    dc_arena_free(&arena);
    cr_expect_null(arena.blocks);
}

Test(arena, a_growing_array_keeps_its_items) {
    size_t *items = NULL, capacity = 0;
    for (size_t i = 0; i < 100; i++) {
        if (!DC_RESERVE(items, capacity, i + 1))
            abort();
        items[i] = i;
    }
    cr_expect_not(DC_RESERVE(items, capacity, SIZE_MAX / 8));
    cr_expect(items[1] == 1 && items[99] == 99);
    free(items);
}

Test(map, finds_every_key_and_keeps_their_order) {
    dc_map map = {0};
    cr_expect_null(dc_map_find(&map, ""));
    for (int i = 0; i < 500; i++)
        dc_map_insert(&map, t_format("key %d", i))->value = strdup(t_format("%d", i));
    for (int i = 0; i < 500; i++)
        cr_assert_eq(dc_map_find(&map, t_format("key %d", i)), &map.entries[i]);
    cr_expect_str_eq(dc_map_insert(&map, "key 7")->value, "7");
    cr_expect_eq(map.count, 500);
    cr_expect_null(dc_map_find(&map, "key 500"));
    dc_map_free(&map, free);
}

Test(rng, follows_splitmix64_and_keeps_to_its_ranges) {
    dc_rng rng = {0};
    cr_expect_eq(dc_rng_next(&rng), 0xe220a8397b1dcdafu);
    cr_expect_eq(dc_rng_next(&rng), 0x6e789e6aa1b965f4u);
    unsigned seen = 0;
    for (int i = 0; i < 200; i++) {
        seen |= 1u << dc_rng_below(&rng, 5);
        cr_assert(dc_rng_float(&rng) < 1 && dc_rng_double(&rng) < 1);
    }
    cr_expect_eq(seen, 31);
}

Test(utf8, takes_only_well_formed_characters) {
    uint32_t code;
    cr_expect(dc_utf8_decode("\xe2\x82\xac", &code) == 3 && code == 0x20ac);
    cr_expect(dc_utf8_decode("\xf4\x8f\xbf\xbf", &code) == 4 && code == 0x10ffff);
    const char *const bad[] = {"\x80",         "\xc0\x80",         "\xe0\x9f\xbf",
                               "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82"};
    for (size_t i = 0; i < DC_COUNT(bad); i++)
        cr_expect_eq(dc_utf8_decode(bad[i], &code), 0, "case %zu", i);
}
