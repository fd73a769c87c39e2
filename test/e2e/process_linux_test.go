package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/transport/shm"
	"github.com/rtid/rtid/rti"
	"github.com/rtid/rtid/test/leakcheck"
	"github.com/rtid/rtid/test/testclient"
	. "github.com/rtid/rtid/test/testutil"
)

const (
	roleVariable = "TEST_ROLE"
	// waitTimeout bounds each wait.
	waitTimeout = time.Minute
)

// roles are the entry points of the test binary as a child process. Each gets its configuration as JSON.
var roles = map[string]func(configJSON []byte){"daemon": runDaemon}

func TestMain(m *testing.M) {
	if role := roles[os.Getenv(roleVariable)]; role != nil {
		role([]byte(os.Args[1]))
		return
	}
	os.Exit(m.Run())
}

func decodeJSON[T any](text []byte) (value T) {
	OK(json.Unmarshal(text, &value))
	return value
}

// process is the test binary in a role.
type process struct {
	*exec.Cmd
	input  io.WriteCloser
	output *json.Decoder
}

// startProcess creates a new process group, since the kernel sends SIGHUP to an orphaned group that has a stopped member.
func startProcess(role string, config any) *process {
	p := &process{Cmd: exec.Command(os.Args[0], string(Must(json.Marshal(config))))}
	p.Env, p.Stderr = append(os.Environ(), roleVariable+"="+role, "GORACE=atexit_sleep_ms=0 halt_on_error=1"), os.Stderr
	p.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	p.input, p.output = Must(p.StdinPipe()), json.NewDecoder(Must(p.StdoutPipe()))
	OK(p.Start())
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

func writeReport(value any) { OK(json.NewEncoder(os.Stdout).Encode(value)) }

// nodeConfig is the input of a daemon process, which returns it with the bound addresses filled in.
type nodeConfig struct {
	rti.Membership
	Grace time.Duration
}

// runDaemon serves as `rtid serve` does, and reports its usage for each line of input.
func runDaemon(configJSON []byte) {
	n := decodeJSON[nodeConfig](configJSON)
	shm.ManageGOMAXPROCS()
	listener, server := ListenLoopback(), rti.New(rti.Config{Grace: n.Grace})
	n.Address, n.Gossip = listener.Addr().String(), NewLoopbackAddress()
	n.Gossip = Must(server.JoinCluster(context.Background(), n.Membership))
	go func() { OK(server.Serve(listener)) }()
	writeReport(n)
	for _, err := fmt.Scanln(); err == nil; _, err = fmt.Scanln() {
		writeReport(leakcheck.Measure())
	}
}

type daemon struct {
	*process
	nodeConfig
}

// startDaemon starts a node of a cluster whose bootstrap node is "leader".
func startDaemon(t *testing.T, name string, grace time.Duration, join ...string) *daemon {
	d := &daemon{process: startProcess("daemon", nodeConfig{rti.Membership{Node: name, Founder: "leader", Join: join}, grace})}
	t.Cleanup(d.kill)
	OK(d.output.Decode(&d.nodeConfig))
	return d
}

var transports = []string{"shm", "grpc", "fedpro"}

// route is how a federate reaches its RTI.
type route struct{ Address, Transport string }

func (r route) getJoinOption() federate.Option {
	return federate.WithOptions(federate.WithRTI(r.Address), testclient.WithTransport(r.Transport))
}

func (d *daemon) measureUsage() (u leakcheck.Usage) {
	Must(fmt.Fprintln(d.input))
	OK(d.output.Decode(&u))
	return u
}
