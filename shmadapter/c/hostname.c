/* Host names. libc resolves them from synthetic /etc/hosts and /etc/nsswitch.conf files. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "internal.h"

static void append_text(int fd, const char *text) { sys(write, fd, text, strlen(text)); }

/* Of two lines for one database, old versions of glibc take the first, and new ones the last. */
static void write_name_services(int fd, const char *path)
{
    append_text(fd, "hosts: files\n");
    long real_fd = sys(open, path, O_RDONLY);
    sys(sendfile, fd, real_fd, NULL, INT_MAX);
    sys(close, real_fd);
    append_text(fd, "\nhosts: files\n");
}

/* Returns PASS_THROUGH if path is not a synthetic file. */
long open_synthetic_file(const char *path, int flags)
{
    bool hosts = strcmp(path, "/etc/hosts") == 0;
    if ((flags & O_ACCMODE) != O_RDONLY || (!hosts && strcmp(path, "/etc/nsswitch.conf") != 0)) return PASS_THROUGH;
    long fd = sys(memfd_create, path, flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
    if (hosts)
        append_text(fd, table->hosts);
    else
        write_name_services(fd, path);
    sys(lseek, fd, 0, SEEK_SET);
    return fd;
}

/* The daemon nscd would answer with the real machine's names. */
bool is_nscd_address(const struct sockaddr *address, socklen_t length)
{
    static const struct sockaddr_un cache = {AF_UNIX, "/var/run/nscd/socket"};
    return address && length >= SUN_LEN(&cache) && memcmp(address, &cache, SUN_LEN(&cache)) == 0;
}

SYSCALL(uname, struct utsname *names)
{
    long result = raw_syscall(current->call);
    if (result == 0 && *table->host_name) strcpy(names->nodename, table->host_name);
    return result;
}
