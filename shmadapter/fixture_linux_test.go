package shmadapter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/rti"
	"github.com/rtid/rtid/rti/fom"
)

const ms = time.Millisecond

// testLibrary holds the library, compiled with every warning, and the programs of testdata.
var testLibrary Library

var warningFlags = []string{"-Wall", "-Wextra", "-Werror"}

// envTestLibrary passes the library's directory to tests that run in a process of their own.
const envTestLibrary = "RTID_TEST_BUILT"

func TestMain(m *testing.M) {
	if err := Supported(); err != nil {
		fmt.Println("SKIP:", err)
		return
	}
	// A descriptor that we inherited would shift the numbers in a native run alone.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	testLibrary.Dir = os.Getenv(envTestLibrary)
	if testLibrary.Dir == "" {
		testLibrary.Dir, _ = os.MkdirTemp("", "rtid-test-")
		defer os.RemoveAll(testLibrary.Dir)
		if err := buildAll(); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func buildAll() error {
	ctx := context.Background()
	makeArguments := func(name, source string, flags ...string) []string {
		return slices.Concat(flags, warningFlags, []string{"-I../c", source, "-pthread", "-ldl", "-lm", "-lrt", "-o", filepath.Join(testLibrary.Dir, name)})
	}
	var builds errgroup.Group
	builds.Go(func() error {
		return errors.Join(compileLibrary(ctx, testLibrary.Dir, warningFlags...), testLibrary.Compile(ctx, "testdata", makeArguments("scenarios", "scenarios.c", "-O1")...))
	})
	// These programs are not linked with the library.
	for _, unmodified := range [][]string{
		makeArguments("parity", "parity.c"), makeArguments("threads", "threads.c"), makeArguments("descriptors", "descriptors.c"), makeArguments("equipment", "equipment.c"),
		makeArguments("epoll", "epoll.c"),
		makeArguments("fortified", "parity.c", "-O1", "-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64"),
	} {
		builds.Go(func() error { return compile(ctx, "testdata", unmodified, nil) })
	}
	return builds.Wait()
}

// newSelfCommand returns a command that runs one test in another process.
func newSelfCommand(test string, wrapper ...string) *exec.Cmd {
	words := slices.Concat(wrapper, []string{os.Args[0], "-test.run=^" + test + "$"})
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env = append(os.Environ(), envTestLibrary+"="+testLibrary.Dir)
	return cmd
}

// fixture is a small launcher: an RTI, an adapter for each group, and programs.
type fixture struct {
	testing.TB
	Network
	options  []federate.Option
	module   []byte
	commands map[string]*exec.Cmd
	outputs  map[string]*bytes.Buffer
	adapters map[string]*Adapter
	// externalFederate, if set, subscribes as an ordinary federate, and returns its work.
	externalFederate func(f *federate.Federate) func() error
	server           *rti.Server
	address          string
	status           federate.Status
}

func newFixture(t testing.TB, latency, until time.Duration) *fixture {
	return &fixture{
		TB: t, Network: Network{Latency: latency, Until: until},
		commands: map[string]*exec.Cmd{}, outputs: map[string]*bytes.Buffer{}, adapters: map[string]*Adapter{},
	}
}

// addScenario puts a case of scenarios.c at 127.0.<host>. Hosts 1.x are in group A, and 2.x in B.
func (fx *fixture) addScenario(name, host string, args ...any) *exec.Cmd {
	cmd := exec.Command(filepath.Join(testLibrary.Dir, "scenarios"))
	for _, arg := range args {
		cmd.Args = append(cmd.Args, fmt.Sprint(arg))
	}
	return fx.addCommand(name, host, cmd)
}

func (fx *fixture) addCommand(name, host string, cmd *exec.Cmd) *exec.Cmd {
	address := netip.MustParseAddr("127.0." + host)
	group := string('A' + rune(address.As4()[2]) - 1)
	fx.Programs = append(fx.Programs, Program{Name: name, Group: group, Address: address, Period: 10 * ms, Handshake: true})
	fx.commands[name], fx.outputs[name] = cmd, &bytes.Buffer{}
	cmd.Stdout, cmd.Stderr = fx.outputs[name], fx.outputs[name]
	return cmd
}

// addUnmodified adds a command that is not linked with the library. The programs of testdata are on its PATH.
func (fx *fixture) addUnmodified(name, host string, words ...string) *exec.Cmd {
	if path := filepath.Join(testLibrary.Dir, words[0]); fileExists(path) {
		words = append([]string{path}, words[1:]...)
	}
	cmd := fx.addCommand(name, host, exec.Command(words[0], words[1:]...))
	cmd.Env = append(cmd.Environ(), "PATH="+testLibrary.Dir+":"+os.Getenv("PATH"), "LC_ALL=C", "TZ=UTC")
	fx.Programs[len(fx.Programs)-1].Handshake = false
	return cmd
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (fx *fixture) requireNoError(err error) {
	fx.Helper()
	if err != nil {
		fx.Fatal(err, fx.outputs)
	}
}

func (fx *fixture) join(name string, options ...federate.Option) *federate.Federate {
	options = append(options, federate.WithRTI(fx.address), federate.WithModule("groups", fx.module))
	f, err := federate.Join(fx.Context(), "yard", name, append(options, fx.options...)...)
	fx.requireNoError(err)
	return f
}

func (fx *fixture) startServer() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	fx.requireNoError(err)
	fx.server, fx.address = rti.New(rti.Config{}), listener.Addr().String()
	go func() { _ = fx.server.Serve(listener) }()
	if fx.module == nil {
		fx.module, err = fom.BaseMsgModule(fx.Groups()...)
		fx.requireNoError(err)
	}
}

// tryRun runs the federation, and returns its first failure once every program has ended.
func (fx *fixture) tryRun() error {
	fx.startServer()
	defer fx.server.Close()
	ctx, fail := context.WithCancelCause(fx.Context())
	defer fail(nil)
	launcher := fx.join("launcher")
	defer launcher.Close()
	fx.requireNoError(errors.Join(launcher.StartDigest(ctx), launcher.RegisterPoint(ctx, federate.StartPoint, nil)))

	var federates, programs sync.WaitGroup
	for _, work := range fx.startFederates(ctx, &programs) {
		federates.Go(func() {
			if err := work(); err != nil {
				fail(err)
			}
		})
	}
	_ = launcher.Synchronize(ctx, federate.StartPoint)
	federates.Wait()
	fx.status, _ = launcher.Status(fx.Context())
	for _, a := range fx.adapters {
		fx.requireNoError(errors.Join(a.Close(), a.Close()))
	}
	programs.Wait()
	return context.Cause(ctx)
}

func (fx *fixture) startFederates(ctx context.Context, programs *sync.WaitGroup) (work []func() error) {
	for _, group := range fx.Groups() {
		a, err := New(fx.Network, group, testLibrary)
		fx.requireNoError(err)
		f := fx.join(group, a.JoinOptions()...)
		fx.Cleanup(f.Close)
		fx.adapters[group], work = a, append(work, func() error { return a.Run(ctx, f) })
	}
	for _, p := range fx.Programs {
		a, cmd := fx.adapters[p.Group], fx.commands[p.Name]
		fx.requireNoError(errors.Join(a.Prepare(p.Name, cmd), cmd.Start()))
		programs.Go(func() { a.Exited(p.Name, cmd.Wait()) })
	}
	if fx.externalFederate != nil {
		f := fx.join("external", federate.WithLookahead(federate.Time(fx.Latency)))
		context.AfterFunc(ctx, f.Close)
		work = append(work, fx.externalFederate(f))
	}
	return work
}

func (fx *fixture) run() *fixture {
	fx.Helper()
	fx.requireNoError(fx.tryRun())
	return fx
}

func (fx *fixture) expectOutput(name, output string) {
	fx.Helper()
	if got := strings.TrimSpace(fx.outputs[name].String()); got != output {
		fx.Errorf("%s printed\n%s\nexpected\n%s", name, got, output)
	}
}

// expectFailure runs the federation, which must fail with a ProgramError for the named program.
func (fx *fixture) expectFailure(name, cause string) {
	fx.Helper()
	err := fx.tryRun()
	if failure, ok := errors.AsType[*ProgramError](err); !ok || failure.Program != name || !strings.Contains(err.Error(), cause) {
		fx.Errorf("the run ended with %v, expected a failure of %s with %q", err, name, cause)
	}
}

// onOutput calls callback whenever the command prints.
func onOutput(cmd *exec.Cmd, callback func()) { cmd.Stdout = writeHook(callback) }

type writeHook func()

func (h writeHook) Write(p []byte) (int, error) {
	h()
	return len(p), nil
}
