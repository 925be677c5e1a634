/* The files that a build writes when one source changes. They tell whether a mutant changed the binary. */
#ifndef DC_MUTANTS_CAMPAIGN_PRODUCTS_H
#define DC_MUTANTS_CAMPAIGN_PRODUCTS_H

#include <stdint.h>
#include <time.h>

#include "support/arena.h"

typedef enum dc_product_kind {
    DC_PRODUCT_DATA,
    DC_PRODUCT_OBJECT,
    DC_PRODUCT_ARCHIVE,
    DC_PRODUCT_LINKED
} dc_product_kind;

/* Paths start at a copy's folder, and so hold for every copy. Zeroed is empty. */
typedef struct dc_products {
    struct dc_product {
        char *path;
        dc_product_kind kind;
    } * items;
    size_t count, capacity;
} dc_products;

dc_product_kind dc_product_kind_of(const char *path);
/* Whether this is object code that may use a path into `folder` when it runs, as one to a library or to test
 * data. The name of a source, as `assert` prints it, does not count. A precompiled header always does. */
bool dc_product_names(const char *path, const char *folder);
/* Adds the files of kind `least` or above that changed at or after `since`. */
bool dc_products_find(dc_products *products, const char *folder, struct timespec since, dc_product_kind least,
                      dc_error *error);
bool dc_products_have(const dc_products *products, dc_product_kind kind);
/* Makes those of kind `least` or above older than `moment` by two seconds, which the coarsest clock sees. */
void dc_products_age(const dc_products *products, const char *folder, struct timespec moment,
                     dc_product_kind least);
/* Whether any was written at or after `moment`. */
bool dc_products_renewed(const dc_products *products, const char *folder, struct timespec moment);
/* A hash of the object code among them, less an ELF file's debugging data. 0 if there is none, or some cannot
 * be read. */
uint64_t dc_products_fingerprint(const dc_products *products, const char *folder);
void dc_products_free(dc_products *products);

#endif
