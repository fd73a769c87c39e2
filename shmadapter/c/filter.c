/* A seccomp filter that denies the program access to the real network. The filter persists across exec, so it also
 * applies to a binary that does not load the library. */
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>

#include "internal.h"

enum { IO_URING_SETUP = 425, SOCKETCALL_32 = 102, SOCKET_32 = 359, FIRST_X32_CALL = 0x40000000 };

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(verdict) BPF_STMT(BPF_RET | BPF_K, verdict)
#define RETURN_IF(test, value, verdict) BPF_JUMP(BPF_JMP | test | BPF_K, value, 0, 1), RETURN(verdict)
#define SKIP_IF(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, count, 0)
#define REJECT(error) (SECCOMP_RET_ERRNO | error)

static struct sock_filter rules[] = {
    LOAD(nr),
    RETURN_IF(BPF_JEQ, IO_URING_SETUP, REJECT(ENOSYS)),
    RETURN_IF(BPF_JGE, FIRST_X32_CALL, REJECT(ENOSYS)),

    LOAD(arch),
    SKIP_IF(AUDIT_ARCH_X86_64, 6),
    LOAD(nr),
    RETURN_IF(BPF_JEQ, SOCKETCALL_32, REJECT(EACCES)),
    RETURN_IF(BPF_JEQ, SOCKET_32, REJECT(EACCES)),
    RETURN(SECCOMP_RET_ALLOW),

    LOAD(nr),
    SKIP_IF(SYS_socket, 1),
    RETURN(SECCOMP_RET_ALLOW),
    LOAD(args[0]),
    RETURN_IF(BPF_JEQ, AF_UNIX, SECCOMP_RET_ALLOW),
    RETURN_IF(BPF_JEQ, AF_NETLINK, SECCOMP_RET_ALLOW),
    RETURN(REJECT(EACCES)),
};

void install_filter(void)
{
    struct sock_fprog filter = {ARRAY_SIZE(rules), rules};
    long result = sys(prctl, PR_SET_NO_NEW_PRIVS, 1);
    if (result == 0) result = sys(seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter);
    if (result < 0) fail_run("installing the seccomp filter: %s", strerror(-result));
}
