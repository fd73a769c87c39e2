/* exec, which must load the library into the new program regardless of the new environment. */
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/personality.h>
#include <sys/stat.h>

#include "internal.h"

/* The path-list variables, and the path that each must contain. */
enum { PATH_LIST_COUNT = 2 };
static const char *const path_variables[PATH_LIST_COUNT] = {"LD_PRELOAD=", "LD_LIBRARY_PATH="};
static const char link_variable[] = "RTID_LINK=";

static const char *get_required_path(int list) { return list == 0 ? "librtid.so" : table->library_directory; }

static bool is_assignment_to(const char *assignment, const char *variable) { return strncmp(assignment, variable, strlen(variable)) == 0; }

static const char *get_variable(char *const *environment, const char *variable)
{
    for (; *environment; environment++)
        if (is_assignment_to(*environment, variable)) return *environment + strlen(variable);
    return "";
}

static size_t get_assignment_size(int list, const char *value) { return strlen(path_variables[list]) + strlen(get_required_path(list)) + strlen(value) + 2; }

static char *format_assignment(char *assignment, int list, const char *value)
{
    bool has_path = strstr(value, get_required_path(list));
    sprintf(assignment, "%s%s%s%s", path_variables[list], has_path ? "" : get_required_path(list), has_path || !*value ? "" : ":", value);
    return assignment;
}

/* The failure is recorded before exec, and the library clears it when it loads in the new program. */
static long try_exec(const struct call *exec, const char *path)
{
    end_call(0); /* the new program inherits the signal mask */
    snprintf(table->failure, sizeof table->failure,
             "it ran %.200s, which did not load librtid.so: a static, set-uid or 32-bit program cannot be simulated", path);
    table->failed = true;
    long result = raw_syscall(exec);
    table->failed = false;
    return result;
}

static long exec_with_library(const char *path, int environment_index)
{
    struct call exec = *current->call;
    char *const *old = exec.arguments[environment_index] ? (char **)exec.arguments[environment_index] : (char *[]){NULL};
    size_t count = 0;
    while (old[count]) count++;
    const char *preload = get_variable(old, path_variables[0]), *search = get_variable(old, path_variables[1]);
    char *environment[count + PATH_LIST_COUNT + 2], **next = environment;
    char link[96], new_preload[get_assignment_size(0, preload)], new_search[get_assignment_size(1, search)];
    for (; *old; old++)
        if (!is_assignment_to(*old, path_variables[0]) && !is_assignment_to(*old, path_variables[1]) && !is_assignment_to(*old, link_variable)) *next++ = *old;
    const int *reserved_fds = kernel_state->reserved_fds;
    sprintf(link, "%s%d,%d,%d,%d,%d", link_variable, reserved_fds[0], reserved_fds[1], reserved_fds[2], reserved_fds[3], (int)(current - kernel_state->threads));
    memcpy(next, (char *[]){link, format_assignment(new_preload, 0, preload), format_assignment(new_search, 1, search), NULL}, (PATH_LIST_COUNT + 2) * sizeof *next);
    exec.arguments[environment_index] = (long)environment;
    return path ? try_exec(&exec, path) : -EFAULT;
}

SYSCALL(execve, const char *path) { return exec_with_library(path, 2); }
SYSCALL(execveat, int directory_fd __attribute__((unused)), const char *path) { return exec_with_library(path, 3); }

static bool is_own_binary(const char *path)
{
    struct stat executable, file;
    return sys(stat, "/proc/self/exe", &executable) == 0 && sys(stat, path, &file) == 0 && executable.st_dev == file.st_dev && executable.st_ino == file.st_ino;
}

/* Addresses determine the order of many hash tables, so they must be deterministic too. Disabling ASLR requires an
 * exec, which is safe before any of the program's code has run. A script's first argument is its interpreter. */
void disable_aslr(char **arguments, char **environment)
{
    long persona = sys(personality, 0xffffffff);
    if (persona < 0 || (persona & ADDR_NO_RANDOMIZE) || sys(personality, persona | ADDR_NO_RANDOMIZE) < 0) return;
    const char *path = (const char *)getauxval(AT_EXECFN);
    if (!is_own_binary(path)) path = arguments[0];
    if (is_own_binary(path)) sys(execve, path, arguments, environment);
}
