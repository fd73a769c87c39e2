/* Fatal errors. */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>

#include "internal.h"

void *find_next_symbol(const char *name)
{
    void *found = dlsym(RTLD_NEXT, name);
    if (!found) fail_run("the C library has no %s", name);
    return found;
}

/* Takes no locks, since a thread that will never run again may hold them. */
void flush_streams(void)
{
    extern FILE *_IO_list_all;
    for (FILE *stream = _IO_list_all; stream; stream = stream->_chain)
        if (__fpending(stream) > 0) fflush_unlocked(stream);
}

void exit_process(int status)
{
    for (;;) sys(exit_group, status);
}

void fail_run(const char *format, ...)
{
    if (current) current->in_library = true;
    char cause[sizeof table->failure];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (table) {
        strcpy(table->failure, cause);
        table->failed = true;
    } else {
        fprintf(stderr, "rtid: %s\n", cause);
    }
    fflush_unlocked(stdout);
    exit_process(FAILURE_STATUS);
}

void fail_unsupported(const char *feature) { fail_run("%s is not simulated", feature); }
