#include <stdio.h>
#include <sys/stat.h>

#include "runners/adapters/llamacpp/releases.h"
#include "tests/harness/harness.h"

static const char *write_program(const char *name, const char *script) {
    const char *path = t_write(name, t_format("#!/bin/sh\n%s\n", script));
    chmod(path, 0755);
    return path;
}

static void expect_failure(const dc_process_result *run, const char *detail, const char *remedy) {
    t_expect_exit(run, 1);
    t_expect_in(strstr(run->out, "FAIL"), detail);
    t_expect_in(strstr(run->out, "to do: "), remedy);
}

#define DOCTOR(...) t_decodecheck("doctor", "--free-gb", "0", __VA_ARGS__)

Test(doctor, only_a_named_part_can_fail) {
    const char *const *bare =
        T_ARGV("PATH=/nonexistent", "VK_ICD_FILENAMES=/nonexistent", "VK_DRIVER_FILES=/nonexistent");
    const char *program = t_built("decodecheck");
    const cJSON *survey = t_parse(
        t_run((dc_process_spec){.argv = T_ARGV(program, "doctor", "--format", "json"), .env = bare})->out);
    size_t absent = 0;
    for (const cJSON *check = t_at(survey, "checks")->child; check; check = check->next) {
        const char *status = t_text(check, "status");
        absent += strcmp(status, "absent") == 0;
        cr_expect(strcmp(status, "fail") != 0 || strcmp(t_text(check, "part"), "disk") == 0);
        cr_expect_eq(cJSON_IsString(t_at(check, "remedy")), strcmp(status, "ok") != 0);
    }
    cr_expect_geq(absent, 6);
    const char *const parts[][2] = {{"vulkan", "mesa-vulkan-drivers"},
                                    {"validation", "vulkan-validationlayers"},
                                    {"llama.cpp", "--server"},
                                    {"transformers", "--python"}};
    for (size_t i = 0; i < DC_COUNT(parts); i++)
        expect_failure(t_run((dc_process_spec){.argv = T_ARGV(program, "doctor", parts[i][0]), .env = bare}),
                       parts[i][0], parts[i][1]);
    t_expect_exit(DOCTOR("check", "run", "mutate"), 0);
}

Test(doctor, refuses_bad_usage) {
    t_expect_in(DOCTOR("transformer")->err, "did you mean \"transformers\"");
    t_expect_exit(DOCTOR("--drafter", "alone"), 2);
}

Test(doctor, a_library_that_does_not_load_fails) {
    const dc_process_result *run =
        t_run((dc_process_spec){.argv = T_ARGV(t_built("decodecheck"), "doctor", "mutate"),
                                .env = T_ARGV("DECODECHECK_LIBCLANG=/nonexistent")});
    expect_failure(run, "libclang", "install libclang");
}

Test(doctor, wants_room_in_a_real_folder) {
    expect_failure(t_decodecheck("doctor", "--free-gb", "1e9"), "GB are wanted", "free some space");
    expect_failure(DOCTOR("--folder", t_path("none")), "No such file", "--folder");
    expect_failure(DOCTOR("--folder", t_write("file", "")), "Not a directory", "--folder");
    t_expect_exit(DOCTOR("--folder", t_path("")), 0);
}

Test(doctor, imports_python_packages) {
    const char *python =
        write_program("python", t_format("cd '%s' && exec python3 -B -S \"$@\"", t_path("site")));
    t_write("site/numpy.py", "__version__ = '2.1'");
    t_write("site/decodecheck/readme", "");
    expect_failure(DOCTOR("--python", python), "only a folder", "pip install");
    t_write("site/decodecheck/__init__.py", "def find_oracle(): return 'here'");
    t_expect_in(DOCTOR("--python", python)->out, "numpy: 2.1");
    t_expect_exit(DOCTOR("--python", python), 0);

    t_write("site/torch.py", "raise OSError('libcuda\\nis gone')");
    expect_failure(DOCTOR("transformers", "--python", python), "torch: libcuda is gone", "--upgrade torch");
    t_write("site/torch.py", "import os; os._exit(0)");
    expect_failure(DOCTOR("transformers", "--python", python), "before the import was done", "torch");

    t_write("site/mlx/core.py", "");
    t_write("site/decodecheck/mlx_lm.py", "");
    t_write("site/mlx_lm.py", "__version__ = '0.9.1'");
    expect_failure(DOCTOR("mlx-lm", "--python", python), "older than", "--upgrade mlx-lm");
    t_write("site/mlx_lm.py", "__version__ = '0.32.2'");
    t_expect_exit(DOCTOR("mlx-lm", "--python", python), 0);
}

static void compile(const char *const *argv) {
    t_expect_exit(t_run((dc_process_spec){.argv = argv, .cwd = t_path("")}), 0);
}

static bool add_stub(void *source, const char *name) {
    *(const char **)source = t_format("%svoid %s(void) {}\n", *(const char **)source, name);
    return true;
}

Test(doctor, the_server_must_load_libllama) {
    t_needs_linux("the shim is preloaded into llama.cpp");
    t_write("llama.c", "int llama(void) { return 0; }");
    t_write("main.c", "int llama(void); int main(void) { return llama(); }");
    compile(T_ARGV("cc", "-shared", "-fPIC", "llama.c", "-o", "libllama.so"));
    compile(T_ARGV("cc", "main.c", "-L.", "-lllama", "-Wl,-rpath,$ORIGIN", "-o", "dynamic"));
    compile(T_ARGV("cc", "main.c", "llama.c", "-o", "static"));
    expect_failure(DOCTOR("--server", t_path("dynamic")), "has no llama_sampler_apply", "b9222");
    const char *stubs = "";
    dc_llama_missing_function(add_stub, &stubs);
    t_write("stubs.c", stubs);
    compile(T_ARGV("cc", "-shared", "-fPIC", "llama.c", "stubs.c", "-o", "libllama.so"));
    const dc_process_result *untried = DOCTOR("--server", t_path("dynamic"));
    t_expect_exit(untried, 0);
    t_expect_in(untried->out, "the adapter was run only on b9222");
    expect_failure(DOCTOR("--server", t_path("static")), "does not load libllama", "BUILD_SHARED_LIBS=ON");
    remove(t_path("libllama.so"));
    expect_failure(DOCTOR("--server", t_path("dynamic")), "libllama.so => not found", "LD_LIBRARY_PATH");
    t_expect_in(DOCTOR("--server", write_program("wrapper", "true"))->out, "is a script");
    expect_failure(DOCTOR("--server", write_program("broken", "exit 3")), "exited with 3",
                   "run that command");
}
