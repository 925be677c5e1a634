/* An audit's bookkeeping: evidence, signs, conventions and gaps, and why it stopped. Nothing here can fail:
 * without memory the audit stops as broken, and a text is "". */
#ifndef DC_RUNNERS_TOOLS_AUDIT_NOTES_H
#define DC_RUNNERS_TOOLS_AUDIT_NOTES_H

#include "runners/tools/audit/audit.h"

typedef struct dc_feature_info {
    const char *name;
    size_t needed, chances;
    const char *evidence;
} dc_feature_info;

const dc_feature_info *dc_feature_info_of(dc_feature feature);

/* Ends the audit as broken, unless it is so already. Returns false. */
DC_PRINTF(2, 3) bool dc_audit_break(dc_audit *audit, const char *format, ...);
/* Zeroed memory that lives as long as the audit, or NULL. */
void *dc_audit_alloc(dc_audit *audit, size_t count, size_t size);
/* Text that lives as long as the audit. */
DC_PRINTF(2, 3) const char *dc_audit_text(dc_audit *audit, const char *format, ...);
/* The lines of `text`, joined into one. */
const char *dc_audit_line(dc_audit *audit, const char *text);
/* Overwrites the key wherever it stands in `text`. */
void dc_hide_key(const dc_audit *audit, char *text);
/* The path of a file in the folder for results, which is made when first needed. NULL on failure. */
const char *dc_audit_path(dc_audit *audit, const char *name);

/* A later value replaces an earlier one of that name. */
void dc_note_convention(dc_audit *audit, const char *name, const char *value);
/* Counts of one reason add up. */
void dc_note_gap(dc_audit *audit, const char *reason, uint64_t count, const char *message);
void dc_note_sign(dc_reading *reading, dc_sign sign);
/* Counts one chance for a soft sign. */
void dc_note_chance(dc_audit *audit, const dc_reading *reading, bool happened);

/* Whether soft signs are too many to be drift; and whether they are too many to let the matter rest. */
bool dc_is_convincing(const dc_rare *suspicion);
bool dc_is_suspicious(const dc_rare *suspicion);
bool dc_is_held(const dc_audit *audit, dc_feature feature);

#endif
