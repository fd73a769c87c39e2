package process

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// treeTag identifies the processes of one process tree. The tag is stored as their RLIMIT_LOCKS, which Linux reports but
// no longer enforces. Descendants inherit the limit even if they change their session, environment and descriptors.
type treeTag uint64

func newTreeTag() treeTag { return treeTag(1<<62 | rand.Uint64N(1<<62)) }

func (m treeTag) formatEnvEntry() string { return fmt.Sprint("RTID_FAMILY=", m) }

// maxEarlyForks bounds the PID scan on a host that creates processes faster than they can be inspected.
const maxEarlyForks = 256

func (m treeTag) startTagged(cmd *exec.Cmd) error {
	cmd.Env = append(cmd.Environ(), m.formatEnvEntry())
	err := cmd.Start()
	if err == nil {
		m.applyToProcess(cmd.Process.Pid)
	}
	return err
}

// applyToProcess tags a process that has just started, and the descendants
// that it has already forked, which are identified by their environment.
func (m treeTag) applyToProcess(rootPID int) {
	setLockLimit(rootPID, uint64(m))
	for pid := rootPID + 1; pid <= min(readLastPID(), rootPID+maxEarlyForks); pid++ {
		if slices.Contains(readEnvironment(pid), m.formatEnvEntry()) {
			setLockLimit(pid, uint64(m))
		}
	}
}

// execTimeout is how long a process's environment may read as empty, as it does during an exec.
const execTimeout = 10 * time.Millisecond

func readEnvironment(pid int) []string {
	for deadline := time.Now().Add(execTimeout); ; time.Sleep(time.Millisecond) {
		if text, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)); err != nil || len(text) > 0 || time.Now().After(deadline) {
			return strings.Split(string(text), "\x00")
		}
	}
}

// clearTreeTag lets a watchdog outlive a process tree to which this process belongs.
func clearTreeTag(pid int) { setLockLimit(pid, unix.RLIM_INFINITY) }

// setLockLimit ignores errors. After an error, either the process has exited, or only its process group will be killed.
func setLockLimit(pid int, limit uint64) {
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: limit, Max: unix.RLIM_INFINITY}, nil)
}

func readLastPID() int {
	load, _ := os.ReadFile("/proc/loadavg")
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(load[bytes.LastIndexByte(load, ' ')+1:])))
	return pid
}

// buildKillScript returns a shell script that kills the tagged processes until their list stops changing. Zombies stay on the list.
func (m treeTag) buildKillScript() string {
	return fmt.Sprintf(`while marked=$(grep -ls '^Max file locks  *%d ' /proc/[0-9]*/limits); [ "$marked" != "$killed" ]; do
	for p in $marked; do p=${p%%/limits}; kill -s KILL ${p#/proc/}; done
	killed=$marked
done
`, m)
}

func (m treeTag) killTagged() {
	_ = newShellCommand(m.buildKillScript()).Run() // fails if a process has already exited
}
