/* Python packages are really imported: one that is installed may still not load. */
#include <stdio.h>
#include <string.h>

#include "runners/tools/doctor/exam.h"

/* Prints "@ MODULE ok VERSION" or "@ MODULE no CAUSE" for each argument. */
static const char SCRIPT[] =
    "import importlib, sys\n"
    "for name in sys.argv[1:]:\n"
    "    try:\n"
    "        module = importlib.import_module(name)\n"
    "        if getattr(module, '__file__', None) is None:\n"
    "            raise ImportError('only a folder of that name was found')\n"
    "        found = str(getattr(module, '__version__', 'imports'))\n"
    "        if name == 'mlx_lm' and [int(part) for part in found.split('.')[:2]] < [0, 32]:\n"
    "            raise ImportError('version %s is older than 0.32' % found)\n"
    "        if name == 'decodecheck':\n"
    "            found += ', with the oracle %s' % module.find_oracle()\n"
    "        print('\\n@', name, 'ok', found, flush=True)\n"
    "    except Exception as error:\n"
    "        print('\\n@', name, 'no', *str(error).split(), flush=True)\n";

typedef struct package {
    const char *module;
    const char *install; /* what to give pip */
} package;

#define OUR_PACKAGE "PATH-OF-THE-DECODECHECK-SOURCE"
enum { MAX_PACKAGES = 3 };

/* False if the module does not import. */
static bool note_package(dc_exam *exam, const package *wanted, const dc_process_result *run) {
    char marker[64], remedy[1200];
    snprintf(marker, sizeof marker, "\n@ %s ", wanted->module);
    snprintf(remedy, sizeof remedy,
             "run `%s -m pip install --upgrade %s`, or name the right interpreter with --python",
             exam->plan->python, wanted->install);
    const char *line = strstr(run->out, marker);
    if (!line) {
        dc_error how;
        dc_process_describe(run, &how);
        dc_exam_note(exam, wanted->module, DC_BROKEN, remedy, "%s %s before the import was done",
                     exam->plan->python, how.message);
        return false;
    }
    line += strlen(marker);
    const bool imports = strncmp(line, "ok", 2) == 0;
    line += strcspn(line, " \n");
    line += *line == ' ';
    dc_exam_note(exam, wanted->module, imports ? DC_HEALTHY : DC_BROKEN, imports ? NULL : remedy, "%.*s",
                 (int)strcspn(line, "\r\n"), line);
    return imports;
}

static void examine_packages(dc_exam *exam, const package *packages, size_t count) {
    const char *argv[3 + MAX_PACKAGES + 1] = {exam->plan->python, "-c", SCRIPT};
    for (size_t i = 0; i < count; i++)
        argv[3 + i] = packages[i].module;
    dc_process_result run;
    if (!dc_exam_run(exam, "interpreter", "install Python 3.10 or later, or name it with --python", argv,
                     &run))
        return;
    bool all_import = true;
    for (size_t i = 0; i < count; i++) {
        const bool is_adapter = strncmp(packages[i].module, "decodecheck.", strlen("decodecheck.")) == 0;
        if (all_import || !is_adapter) /* an adapter would only repeat its engine's failure */
            all_import &= note_package(exam, &packages[i], &run);
    }
    dc_process_result_free(&run);
}

void dc_exam_python(dc_exam *exam) {
    static const package packages[] = {{"numpy", "numpy"}, {"decodecheck", OUR_PACKAGE}};
    examine_packages(exam, packages, DC_COUNT(packages));
}

void dc_exam_transformers(dc_exam *exam) {
    static const package packages[] = {
        {"torch", "torch"}, {"transformers", "transformers"}, {"decodecheck.transformers", OUR_PACKAGE}};
    examine_packages(exam, packages, DC_COUNT(packages));
}

void dc_exam_mlx_lm(dc_exam *exam) {
#ifdef __APPLE__
#define MLX "mlx"
#else
#define MLX "'mlx[cpu]'"
#endif
    static const package packages[] = {
        {"mlx.core", MLX}, {"mlx_lm", "mlx-lm"}, {"decodecheck.mlx_lm", OUR_PACKAGE}};
    examine_packages(exam, packages, DC_COUNT(packages));
}
