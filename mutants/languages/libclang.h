/* The functions of libclang that we call, loaded on use. All are in version 14 and later. */
#ifndef DC_MUTANTS_LANGUAGES_LIBCLANG_H
#define DC_MUTANTS_LANGUAGES_LIBCLANG_H
#ifdef DC_HAVE_LIBCLANG

#include <clang-c/Index.h>
#include <limits.h>

#include "support/fail.h"

// clang-format off
#define DC_LIBCLANG_FUNCTIONS(X) \
    X(createIndex) X(disposeIndex) X(parseTranslationUnit2) X(disposeTranslationUnit) \
    X(getNumDiagnostics) X(getDiagnostic) X(getDiagnosticSeverity) X(getDiagnosticLocation) \
    X(formatDiagnostic) X(disposeDiagnostic) X(getCString) X(disposeString) X(getFile) X(File_isEqual) \
    X(getFileLocation) X(getLocationForOffset) X(getRange) X(getRangeStart) X(getRangeEnd) X(tokenize) \
    X(getTokenKind) X(getTokenExtent) X(disposeTokens) X(getSkippedRanges) X(disposeSourceRangeList) \
    X(getTranslationUnitCursor) X(visitChildren) X(getCursorExtent) X(getCursorSpelling) \
    X(getCursorSemanticParent) X(getCursorType) X(getCanonicalType) X(isExpression) X(isPreprocessing) \
    X(isReference) X(isAttribute)
// clang-format on

typedef struct dc_libclang {
#define DC_MEMBER(name) __typeof__(clang_##name) *name; // NOLINT(bugprone-macro-parentheses): a declaration
    DC_LIBCLANG_FUNCTIONS(DC_MEMBER)
#undef DC_MEMBER
    char resources[PATH_MAX]; /* the folder whose include/ has stddef.h; empty if none was found */
} dc_libclang;

/* Loads $DECODECHECK_LIBCLANG, or else the newest libclang to be found. It stays loaded. */
bool dc_libclang_load(dc_libclang *clang, dc_error *error);

#endif
#endif
