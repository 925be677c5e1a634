/* From a source file to dc_syntax, through libclang. */
#include "mutants/languages/libclang.h"
#include "mutants/languages/syntax.h"

#ifndef DC_HAVE_LIBCLANG

bool dc_syntax_parse(dc_syntax *syntax, const dc_source_file *source, const char *const *flags,
                     dc_error *error) {
    (void)flags;
    *syntax = (dc_syntax){.text = source->text};
    return dc_fail(error,
                   "this build cannot find mutation sites, only apply --patch: install libclang 14 or later "
                   "(Debian: libclang-19-dev; Homebrew: llvm) and run make again");
}

#else
#include <stdlib.h>
#include <string.h>

typedef struct parser {
    dc_libclang clang;
    CXIndex index;
    CXTranslationUnit unit;
    CXFile file;
    const dc_source_file *source;
    dc_syntax *syntax;
    dc_node *parent;
    bool no_memory;
} parser;

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool has_flag(const char *const *flags, const char *prefix) {
    for (; *flags; flags++)
        if (starts_with(*flags, prefix))
            return true;
    return false;
}

/* How many words to drop here: a pasted compile command has flags that would write into the user's tree. */
static int words_to_drop(const char *flag) {
    static const char *const WITH_VALUE[] = {"-o", "-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics"};
    static const char *const ALONE[] = {"-M",        "-Wp,-M",      "-Werror",
                                        "-pedantic", "-save-temps", "-ftime-trace"};
    for (size_t i = 0; i < DC_COUNT(WITH_VALUE); i++)
        if (strcmp(flag, WITH_VALUE[i]) == 0)
            return 2;
    for (size_t i = 0; i < DC_COUNT(ALONE); i++)
        if (starts_with(flag, ALONE[i]))
            return 1;
    return strcmp(flag, "-c") == 0;
}

typedef struct attempt {
    dc_language language;
    const char *standard; /* a later -std of the user's wins */
} attempt;

static const char **make_arguments(parser *in, attempt how, const char *const *flags, int *count) {
    /* The usual places for a project's own headers are searched last, so most files need no flags. */
    static const char *const LAST[] = {"-Wno-everything", "-idirafter.", "-idirafterinclude",
                                       "-idiraftersrc"};
    size_t given = 0;
    while (flags[given])
        given++;
    const char **words = dc_arena_alloc(&in->syntax->arena, given + DC_COUNT(LAST) + 4, sizeof *words);
    if (!words)
        return NULL;
    *count = 0;
    words[(*count)++] = how.language == DC_LANGUAGE_C ? "-xc" : "-xc++";
    words[(*count)++] = how.standard;
    if (*in->clang.resources) {
        words[(*count)++] = "-resource-dir";
        words[(*count)++] = in->clang.resources;
    }
    for (size_t i = 0; i < given; i++) {
        const int dropped = words_to_drop(flags[i]);
        /* One run may mix C and C++ files, and each takes only its own standard. */
        const bool foreign = starts_with(flags[i], "-std=") &&
                             (strstr(flags[i], "++") != NULL) != (how.language == DC_LANGUAGE_CXX);
        if (!dropped && !foreign)
            words[(*count)++] = flags[i];
        i += dropped == 2;
    }
    for (size_t i = 0; i < DC_COUNT(LAST); i++)
        words[(*count)++] = LAST[i];
    return words;
}

/* An error with no place is about a flag, such as one that only GCC knows, and does not spoil the parse. */
static bool check_diagnostics(parser *in, dc_error *error) {
    const dc_libclang *clang = &in->clang;
    bool ok = true;
    for (unsigned i = 0; ok && i < clang->getNumDiagnostics(in->unit); i++) {
        CXDiagnostic diagnostic = clang->getDiagnostic(in->unit, i);
        const enum CXDiagnosticSeverity severity = clang->getDiagnosticSeverity(diagnostic);
        CXFile file;
        clang->getFileLocation(clang->getDiagnosticLocation(diagnostic), &file, NULL, NULL, NULL);
        if (severity == CXDiagnostic_Fatal || (severity == CXDiagnostic_Error && file)) {
            const CXString text = clang->formatDiagnostic(diagnostic, CXDiagnostic_DisplaySourceLocation |
                                                                          CXDiagnostic_DisplayColumn);
            ok = dc_fail(error, "cannot parse %s: %s (compiler flags such as -I and -D go after --)",
                         in->source->path, clang->getCString(text));
            clang->disposeString(text);
        }
        clang->disposeDiagnostic(diagnostic);
    }
    return ok;
}

static bool try_parse(parser *in, attempt how, const char *const *flags, dc_error *error) {
    int count;
    const char **words = make_arguments(in, how, flags, &count);
    if (!words)
        return dc_fail_memory(error);
    if (in->unit)
        in->clang.disposeTranslationUnit(in->unit);
    in->unit = NULL;
    in->syntax->language = how.language;
    struct CXUnsavedFile text = {in->source->path, in->source->text, in->source->size};
    if (in->clang.parseTranslationUnit2(in->index, in->source->path, words, count, &text, 1,
                                        CXTranslationUnit_DetailedPreprocessingRecord,
                                        &in->unit) != CXError_Success)
        return dc_fail(error, "cannot parse %s: libclang gave up; after -- go only flags, and no file names",
                       in->source->path);
    return check_diagnostics(in, error);
}

/* A .h file may be in either language, and C++ in any standard. */
static bool parse_in_some_language(parser *in, const char *const *flags, dc_error *error) {
    const dc_source_file *source = in->source;
    const bool header = strcmp(strrchr(source->path, '.'), ".h") == 0;
    const bool cxx_flags = has_flag(flags, "-std=c++") || has_flag(flags, "-std=gnu++") ||
                           has_flag(flags, "c++") || has_flag(flags, "-xc++");
    dc_error *first_error = error;
    if (source->language == DC_LANGUAGE_C && !(header && cxx_flags)) {
        if (try_parse(in, (attempt){DC_LANGUAGE_C, "-std=gnu17"}, flags, error) ||
            try_parse(in, (attempt){DC_LANGUAGE_C, "-std=gnu2x"}, flags, NULL))
            return true;
        if (!header)
            return false;
        if (!strstr(source->text, "::") && !strstr(source->text, "template"))
            first_error = NULL;
    }
    return try_parse(in, (attempt){DC_LANGUAGE_CXX, "-std=gnu++17"}, flags, first_error) ||
           try_parse(in, (attempt){DC_LANGUAGE_CXX, "-std=gnu++2b"}, flags, NULL);
}

/* The bytes of a range; false if it lies in another file. A macro's argument is where the user wrote it. */
static bool locate(const parser *in, CXSourceRange range, size_t *start, size_t *end) {
    CXFile first_file, last_file;
    unsigned first, last;
    in->clang.getFileLocation(in->clang.getRangeStart(range), &first_file, NULL, NULL, &first);
    in->clang.getFileLocation(in->clang.getRangeEnd(range), &last_file, NULL, NULL, &last);
    *start = first;
    *end = last;
    return first_file && in->clang.File_isEqual(first_file, in->file) &&
           in->clang.File_isEqual(last_file, in->file);
}

static bool read_lexemes(parser *in) {
    const dc_libclang *clang = &in->clang;
    dc_syntax *syntax = in->syntax;
    CXToken *tokens;
    unsigned count;
    clang->tokenize(
        in->unit,
        clang->getRange(clang->getLocationForOffset(in->unit, in->file, 0),
                        clang->getLocationForOffset(in->unit, in->file, (unsigned)in->source->size)),
        &tokens, &count);
    syntax->lexemes = dc_arena_alloc(&syntax->arena, count, sizeof *syntax->lexemes);
    for (unsigned i = 0; syntax->lexemes && i < count; i++) {
        const CXTokenKind kind = clang->getTokenKind(tokens[i]);
        dc_lexeme lexeme = {.kind = kind == CXToken_Keyword      ? DC_LEXEME_KEYWORD
                                    : kind == CXToken_Identifier ? DC_LEXEME_NAME
                                    : kind == CXToken_Literal    ? DC_LEXEME_LITERAL
                                                                 : DC_LEXEME_PUNCTUATION};
        if (kind != CXToken_Comment &&
            locate(in, clang->getTokenExtent(in->unit, tokens[i]), &lexeme.start, &lexeme.end))
            syntax->lexemes[syntax->lexeme_count++] = lexeme;
    }
    clang->disposeTokens(in->unit, tokens, count);

    CXSourceRangeList *skipped = clang->getSkippedRanges(in->unit, in->file);
    for (unsigned i = 0; syntax->lexemes && i < skipped->count; i++) {
        size_t start, end;
        if (locate(in, skipped->ranges[i], &start, &end))
            for (size_t at = dc_lexeme_at(syntax, start); at < dc_lexeme_at(syntax, end); at++)
                syntax->lexemes[at].inactive = true;
    }
    clang->disposeSourceRangeList(skipped);
    return syntax->lexemes != NULL;
}

static dc_node_kind kind_of(const parser *in, enum CXCursorKind kind) {
    static const struct {
        enum CXCursorKind theirs;
        dc_node_kind ours;
    } KINDS[] = {{CXCursor_FunctionDecl, DC_NODE_FUNCTION},
                 {CXCursor_FunctionTemplate, DC_NODE_FUNCTION},
                 {CXCursor_CXXMethod, DC_NODE_FUNCTION},
                 {CXCursor_Constructor, DC_NODE_FUNCTION},
                 {CXCursor_Destructor, DC_NODE_FUNCTION},
                 {CXCursor_ConversionFunction, DC_NODE_FUNCTION},
                 {CXCursor_LambdaExpr, DC_NODE_FUNCTION},
                 {CXCursor_VarDecl, DC_NODE_VARIABLE},
                 {CXCursor_FieldDecl, DC_NODE_VARIABLE},
                 {CXCursor_ParmDecl, DC_NODE_VARIABLE},
                 {CXCursor_EnumConstantDecl, DC_NODE_VARIABLE},
                 {CXCursor_CompoundStmt, DC_NODE_BLOCK},
                 {CXCursor_IfStmt, DC_NODE_IF},
                 {CXCursor_WhileStmt, DC_NODE_WHILE},
                 {CXCursor_DoStmt, DC_NODE_DO},
                 {CXCursor_ForStmt, DC_NODE_FOR},
                 {CXCursor_CXXForRangeStmt, DC_NODE_FOR},
                 {CXCursor_SwitchStmt, DC_NODE_SWITCH},
                 {CXCursor_CaseStmt, DC_NODE_LABEL},
                 {CXCursor_DefaultStmt, DC_NODE_LABEL},
                 {CXCursor_LabelStmt, DC_NODE_LABEL},
                 {CXCursor_BreakStmt, DC_NODE_BREAK},
                 {CXCursor_ContinueStmt, DC_NODE_CONTINUE},
                 {CXCursor_ReturnStmt, DC_NODE_RETURN},
                 {CXCursor_GotoStmt, DC_NODE_GOTO},
                 {CXCursor_CXXThrowExpr, DC_NODE_THROW},
                 {CXCursor_CallExpr, DC_NODE_CALL},
                 {CXCursor_BinaryOperator, DC_NODE_BINARY},
                 {CXCursor_CompoundAssignOperator, DC_NODE_BINARY},
                 {CXCursor_UnaryOperator, DC_NODE_UNARY},
                 {CXCursor_ConditionalOperator, DC_NODE_TERNARY},
                 {CXCursor_IntegerLiteral, DC_NODE_LITERAL},
                 {CXCursor_FloatingLiteral, DC_NODE_LITERAL},
                 {CXCursor_CXXBoolLiteralExpr, DC_NODE_LITERAL},
                 {CXCursor_InitListExpr, DC_NODE_LIST}};
    for (size_t i = 0; i < DC_COUNT(KINDS); i++)
        if (KINDS[i].theirs == kind)
            return KINDS[i].ours;
    return in->clang.isExpression(kind) ? DC_NODE_EXPRESSION : DC_NODE_OTHER;
}

/* "name" or "Class::name". The constructor of a template is spelled "Class<T>", and loses the <T>. */
static const char *function_name(parser *in, CXCursor cursor) {
    const CXCursor owner = in->clang.getCursorSemanticParent(cursor);
    const bool member = owner.kind == CXCursor_ClassDecl || owner.kind == CXCursor_StructDecl ||
                        owner.kind == CXCursor_ClassTemplate;
    const CXString own = in->clang.getCursorSpelling(cursor), owners = in->clang.getCursorSpelling(owner);
    const char *text = in->clang.getCString(own);
    const size_t length = starts_with(text, "operator") ? strlen(text) : strcspn(text, "<");
    const char *name =
        dc_arena_printf(&in->syntax->arena, "%s%s%.*s", member ? in->clang.getCString(owners) : "",
                        member ? "::" : "", (int)length, text);
    in->clang.disposeString(own);
    in->clang.disposeString(owners);
    return name;
}

static void read_type(const parser *in, CXCursor cursor, dc_node *node) {
    const enum CXTypeKind type = in->clang.getCanonicalType(in->clang.getCursorType(cursor)).kind;
    node->is_array = type == CXType_ConstantArray || type == CXType_VariableArray ||
                     type == CXType_DependentSizedArray || type == CXType_IncompleteArray;
    node->is_pointer = type == CXType_Pointer || node->is_array;
}

static enum CXChildVisitResult visit(CXCursor cursor, CXCursor parent_cursor, CXClientData data) {
    (void)parent_cursor;
    parser *in = data;
    const dc_libclang *clang = &in->clang;
    size_t start, end;
    if (clang->isPreprocessing(cursor.kind) || clang->isReference(cursor.kind) ||
        clang->isAttribute(cursor.kind) || cursor.kind == CXCursor_StaticAssert ||
        !locate(in, clang->getCursorExtent(cursor), &start, &end) ||
        dc_lexeme_at(in->syntax, start) == in->syntax->lexeme_count)
        return CXChildVisit_Continue;
    dc_node *parent = in->parent, *node = dc_arena_alloc(&in->syntax->arena, 1, sizeof *node);
    if (node) {
        *node = (dc_node){.kind = kind_of(in, cursor.kind),
                          .span = {dc_lexeme_at(in->syntax, start), dc_lexeme_at(in->syntax, end)},
                          .function = parent->function,
                          .parent = parent};
        if (node->kind == DC_NODE_FUNCTION && cursor.kind != CXCursor_LambdaExpr)
            node->function = function_name(in, cursor);
        read_type(in, cursor, node);
        *(parent->child ? &parent->last_child->next : &parent->child) = node;
        in->parent = parent->last_child = node;
        if (node->function)
            clang->visitChildren(cursor, visit, in);
        in->parent = parent;
    }
    in->no_memory |= !node || !node->function;
    return in->no_memory ? CXChildVisit_Break : CXChildVisit_Continue;
}

static bool read_unit(parser *in, dc_error *error) {
    in->file = in->clang.getFile(in->unit, in->source->path);
    if (!in->file)
        return dc_fail(error, "cannot parse %s: libclang read another file", in->source->path);
    if (!read_lexemes(in))
        return dc_fail_memory(error);
    in->clang.visitChildren(in->clang.getTranslationUnitCursor(in->unit), visit, in);
    if (in->no_memory)
        return dc_fail_memory(error);
    dc_syntax_complete(in->syntax);
    return true;
}

bool dc_syntax_parse(dc_syntax *syntax, const dc_source_file *source, const char *const *flags,
                     dc_error *error) {
    *syntax = (dc_syntax){.text = source->text, .root.function = ""};
    parser in = {.source = source, .syntax = syntax, .parent = &syntax->root};
    if (!dc_libclang_load(&in.clang, error))
        return false;
    in.index = in.clang.createIndex(0, 0);
    const bool ok = parse_in_some_language(&in, flags, error) && read_unit(&in, error);
    if (in.unit)
        in.clang.disposeTranslationUnit(in.unit);
    in.clang.disposeIndex(in.index);
    return ok;
}
#endif
