/* The vDSO serves some calls without entering the kernel, and libc uses it internally: mkstemp and syslog read the
 * clock there. This process's copy is patched to make the system calls. */
#include <elf.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "internal.h"

static const struct {
    const char *name;
    uint32_t number;
} vdso_calls[] = {
    {"__vdso_clock_gettime", SYS_clock_gettime},
    {"__vdso_gettimeofday", SYS_gettimeofday},
    {"__vdso_time", SYS_time},
    {"__vdso_getrandom", SYS_getrandom},
};

static void patch_function(char *function, const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(vdso_calls); i++) {
        if (strcmp(name, vdso_calls[i].name) != 0) continue;
        memcpy(function, "\xb8....\x0f\x05\xc3", 8); /* mov $number, %eax; syscall; ret */
        memcpy(function + 1, &vdso_calls[i].number, sizeof vdso_calls[i].number);
    }
}

static void patch_symbols(char *image, const Elf64_Shdr *symbols, const Elf64_Shdr *names)
{
    const Elf64_Sym *first = (Elf64_Sym *)(image + symbols->sh_offset);
    for (const Elf64_Sym *s = first; s < first + symbols->sh_size / sizeof *s; s++) patch_function(image + s->st_value, image + names->sh_offset + s->st_name);
}

/* A kernel may have no vDSO, or may have sealed it. */
void patch_vdso(void)
{
    char *image = (char *)getauxval(AT_SYSINFO_EHDR);
    if (!image) return;
    const Elf64_Ehdr *header = (Elf64_Ehdr *)image;
    const Elf64_Shdr *sections = (Elf64_Shdr *)(image + header->e_shoff), *end = sections + header->e_shnum;
    if (sys(mprotect, image, (char *)end - image, PROT_READ | PROT_WRITE | PROT_EXEC) < 0) return;
    for (const Elf64_Shdr *s = sections; s < end; s++)
        if (s->sh_type == SHT_DYNSYM) patch_symbols(image, s, &sections[s->sh_link]);
    sys(mprotect, image, (char *)end - image, PROT_READ | PROT_EXEC);
}
