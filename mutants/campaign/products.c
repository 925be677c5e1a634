#include "mutants/campaign/products.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mutants/campaign/tree.h"
#include "support/rng.h"

#define ELF64_LITTLE "\177ELF\2\1"
#define ARCHIVE "!<arch>\n"

typedef struct bytes {
    const unsigned char *at;
    size_t size;
} bytes;

static bool begins(bytes file, const char *magic) {
    return file.size >= strlen(magic) && memcmp(file.at, magic, strlen(magic)) == 0;
}

dc_product_kind dc_product_kind_of(const char *path) {
    unsigned char head[20] = {0};
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t got = file < 0 ? -1 : read(file, head, sizeof head);
    if (file >= 0)
        close(file);
    const bytes start = {head, got < 0 ? 0 : (size_t)got};
    if (begins(start, "\177ELF"))
        return (head[16] | head[17]) == 1 ? DC_PRODUCT_OBJECT : DC_PRODUCT_LINKED;
    if (begins(start, "\xcf\xfa\xed\xfe") || begins(start, "\xca\xfe\xba\xbe")) /* Mach-O, and its fat form */
        return head[0] == 0xcf && head[12] == 1 ? DC_PRODUCT_OBJECT : DC_PRODUCT_LINKED;
    if (begins(start, "\x03\x02\x23\x07")) /* SPIR-V */
        return DC_PRODUCT_OBJECT;
    return begins(start, ARCHIVE) ? DC_PRODUCT_ARCHIVE : DC_PRODUCT_DATA;
}

typedef struct product_search {
    dc_products *products;
    struct timespec since;
    dc_product_kind least;
} product_search;

static dc_walk_step consider(void *context, const char *path, const char *relative, const struct stat *status,
                             dc_error *error) {
    const product_search *in = context;
    if (!S_ISREG(status->st_mode) || dc_time_before(status->st_ctim, in->since) ||
        strstr(relative, "/.ninja_"))
        return DC_WALK_ON;
    struct dc_product product = {NULL, dc_product_kind_of(path)};
    if (product.kind < in->least)
        return DC_WALK_ON;
    dc_products *products = in->products;
    if (!DC_RESERVE(products->items, products->capacity, products->count + 1) ||
        !(product.path = strdup(relative))) {
        dc_error_set(error, "out of memory");
        return DC_WALK_FAIL;
    }
    products->items[products->count++] = product;
    return DC_WALK_ON;
}

bool dc_products_find(dc_products *products, const char *folder, struct timespec since, dc_product_kind least,
                      dc_error *error) {
    return dc_tree_walk(folder, consider, &(product_search){products, since, least}, error);
}

bool dc_products_have(const dc_products *products, dc_product_kind kind) {
    for (size_t i = 0; i < products->count; i++)
        if (products->items[i].kind == kind)
            return true;
    return false;
}

static bool locate(const char *folder, const struct dc_product *product, char path[PATH_MAX],
                   struct stat *status) {
    return snprintf(path, PATH_MAX, "%s/%s", folder, product->path) < PATH_MAX && lstat(path, status) == 0 &&
           S_ISREG(status->st_mode);
}

void dc_products_age(const dc_products *products, const char *folder, struct timespec moment,
                     dc_product_kind least) {
    moment.tv_sec -= 2;
    char path[PATH_MAX];
    struct stat status;
    for (size_t i = 0; i < products->count; i++)
        if (products->items[i].kind >= least && locate(folder, &products->items[i], path, &status) &&
            dc_time_before(moment, status.st_mtim))
            utimensat(AT_FDCWD, path, (const struct timespec[]){moment, moment}, AT_SYMLINK_NOFOLLOW);
}

bool dc_products_renewed(const dc_products *products, const char *folder, struct timespec moment) {
    char path[PATH_MAX];
    struct stat status;
    for (size_t i = 0; i < products->count; i++)
        if (locate(folder, &products->items[i], path, &status) && !dc_time_before(status.st_mtim, moment))
            return true;
    return false;
}

/* A word at a time, as a test program may have hundreds of megabytes. */
static uint64_t hash_bytes(uint64_t hash, bytes part) {
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= part.size; at += sizeof word) {
        memcpy(&word, part.at + at, sizeof word);
        hash = dc_mix(hash ^ word) + 1;
    }
    return dc_mix(hash ^ dc_hash(part.at + at, part.size - at)) + part.size;
}

/* Empty if it does not lie within the file. */
static bytes slice(bytes file, uint64_t offset, uint64_t size) {
    return offset <= file.size && size <= file.size - offset ? (bytes){file.at + offset, size}
                                                             : (bytes){file.at, 0};
}

static uint64_t little_endian(bytes file, uint64_t offset, size_t size) {
    const bytes field = slice(file, offset, size);
    uint64_t value = 0;
    for (size_t i = field.size; i-- > 0;)
        value = value << 8 | field.at[i];
    return value;
}

static bytes section_contents(bytes file, bytes header) {
    return slice(file, little_endian(header, 0x18, 8), little_endian(header, 0x20, 8));
}

/* Debugging data holds columns and a checksum of the source, so with -g no two mutants would be the same. */
static uint64_t hash_elf(uint64_t hash, bytes file) {
    enum { HEADER = 64, NO_BITS = 8 };
    const uint64_t count = little_endian(file, 0x3c, 2);
    const bytes headers = slice(file, little_endian(file, 0x28, 8), count * HEADER);
    const bytes names = section_contents(file, slice(headers, little_endian(file, 0x3e, 2) * HEADER, HEADER));
    if (names.size == 0)
        return hash_bytes(hash, file);
    for (uint64_t i = 0; i < count; i++) {
        const bytes header = slice(headers, i * HEADER, HEADER);
        const uint64_t name_at = little_endian(header, 0, 4);
        const bytes name = slice(names, name_at, names.size - name_at);
        if (little_endian(header, 4, 4) == NO_BITS)
            hash = dc_mix(hash ^ little_endian(header, 0x20, 8));
        else if (!begins(name, ".debug") && !begins(name, ".rela.debug") &&
                 !begins(name, ".note.gnu.build-id"))
            hash = hash_bytes(hash, section_contents(file, header));
    }
    return hash;
}

static uint64_t hash_object(uint64_t hash, bytes file) {
    return begins(file, ELF64_LITTLE) ? hash_elf(hash, file) : hash_bytes(hash, file);
}

/* Member by member, without their dates, and without the index, whose offsets move with the debugging data.
 */
static uint64_t hash_archive(uint64_t hash, bytes file) {
    enum { HEADER = 60, SIZE_AT = 48, SIZE_DIGITS = 10 };
    for (size_t at = strlen(ARCHIVE); at + HEADER <= file.size;) {
        char digits[SIZE_DIGITS + 1] = "";
        memcpy(digits, file.at + at + SIZE_AT, SIZE_DIGITS);
        const bytes member = slice(file, at + HEADER, strtoull(digits, NULL, 10));
        if (!begins(slice(file, at, HEADER), "/ "))
            hash = hash_object(hash, member);
        at += HEADER + member.size + member.size % 2;
    }
    return hash;
}

/* `at` is NULL if the file cannot be read, or is empty. */
static bytes map_file(const char *path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return (bytes){NULL, 0};
    struct stat status;
    const size_t size = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    void *mapped = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
    close(file);
    return mapped == MAP_FAILED ? (bytes){NULL, 0} : (bytes){mapped, size};
}

static bool hash_file(const char *path, uint64_t *hash) {
    const bytes all = map_file(path);
    if (!all.at)
        return false;
    *hash = begins(all, ARCHIVE) ? hash_archive(*hash, all) : hash_object(*hash, all);
    munmap((void *)all.at, all.size);
    return true;
}

static bool names_folder(bytes part, const char *folder) {
    static const char *const SOURCES[] = {"*.[ch]", "*.cc",  "*.[ch]pp", "*.[ch]xx", "*.hh",
                                          "*.cu",   "*.cuh", "*.inl",    NULL};
    for (size_t at = 0; at < part.size; at++) {
        if (part.at[at] != '/' || !begins(slice(part, at, part.size - at), folder))
            continue;
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s", (int)(part.size - at < PATH_MAX ? part.size - at : PATH_MAX - 1),
                 part.at + at);
        path[strcspn(path, ":(")] = 0; /* a line number */
        if (!dc_tree_matches(SOURCES, path))
            return true;
    }
    return false;
}

/* Only in the sections that are loaded and hold no instructions. */
static bool elf_names_folder(bytes file, const char *folder) {
    enum { HEADER = 64, NO_BITS = 8, LOADED = 2, CODE = 4 };
    const bytes headers = slice(file, little_endian(file, 0x28, 8), little_endian(file, 0x3c, 2) * HEADER);
    for (size_t at = 0; at < headers.size; at += HEADER) {
        const bytes header = slice(headers, at, HEADER);
        if (little_endian(header, 4, 4) != NO_BITS &&
            (little_endian(header, 8, 8) & (LOADED | CODE)) == LOADED &&
            names_folder(section_contents(file, header), folder))
            return true;
    }
    return false;
}

bool dc_product_names(const char *path, const char *folder) {
    const dc_product_kind kind = dc_product_kind_of(path);
    if (kind != DC_PRODUCT_OBJECT && kind != DC_PRODUCT_LINKED)
        return dc_tree_matches((const char *const[]){"*.[gp]ch", NULL}, path);
    const bytes all = map_file(path);
    if (!all.at)
        return false;
    const bool found = begins(all, ELF64_LITTLE) ? elf_names_folder(all, folder) : names_folder(all, folder);
    munmap((void *)all.at, all.size);
    return found;
}

uint64_t dc_products_fingerprint(const dc_products *products, const char *folder) {
    uint64_t hash = 0;
    char path[PATH_MAX];
    struct stat status;
    for (size_t i = 0; i < products->count; i++)
        if (products->items[i].kind != DC_PRODUCT_DATA &&
            (!locate(folder, &products->items[i], path, &status) || !hash_file(path, &hash)))
            return 0;
    return hash;
}

void dc_products_free(dc_products *products) {
    for (size_t i = 0; i < products->count; i++)
        free(products->items[i].path);
    free(products->items);
}
