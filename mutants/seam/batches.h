/* The small rounds and their answers as files, for an accept function that is no C library.
 *
 * The rounds come in batches of one shape. A batch is three int32 (k, vocabulary, rounds) and then, for each
 * round, its drafts, q, p, u_accept and u_sample as f32, all in host byte order. An answer is a dc_answer. */
#ifndef DC_MUTANTS_SEAM_BATCHES_H
#define DC_MUTANTS_SEAM_BATCHES_H

#include "mutants/seam/rounds.h"
#include "support/fail.h"

bool dc_batches_write(const char *path, dc_seam_rule rule, dc_error *error);
/* Reads an answer to each of `total` rounds into `items`. */
bool dc_batches_read_answers(const char *path, dc_answer *items, size_t total, dc_error *error);

/* Whether `subject` has the form FILE.py:FUNCTION. */
bool dc_is_python_function(const char *subject);
/* Has $PYTHON (python3) answer every round with that function. The two files lie beside `scratch`.
 * An exception is an error; but a `mutant` answers the first round that raises one, and all later, with -1.
 */
bool dc_batches_ask_python(const char *subject, dc_seam_rule rule, bool mutant, const char *scratch,
                           dc_answer *items, size_t total, dc_error *error);

#endif
