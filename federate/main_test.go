package federate_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/rti"
	"github.com/rtid/rtid/test/testclient"
	. "github.com/rtid/rtid/test/testutil"
)

const model = `(FED (Federation test) (FEDversion v1.3)
  (interactions (class InteractionRoot reliable receive
    (class Note reliable timestamp (parameter Text) (class Loud reliable timestamp (parameter Volume))))))`

// roles maps TEST_ROLE to the function that the test binary runs as a child federate.
var roles = map[string]func(context.Context, *federate.Federate) error{}

// TestMain starts an RTI for the examples, as `rtid serve` would.
func TestMain(m *testing.M) {
	if role := roles[os.Getenv("TEST_ROLE")]; role != nil {
		f, err := federate.Join(context.Background(), "test", "child")
		if err == nil {
			err = role(context.Background(), f)
		}
		log.Fatal(err)
	}
	server, listener := rti.New(rti.Config{}), ListenLoopback()
	go func() { OK(server.Serve(listener)) }()
	OK(os.Setenv(federate.EnvRTI, listener.Addr().String()))
	OK(flag.Set("test.parallel", "6")) // most tests wait, so run more tests than there are cores
	code := m.Run()
	server.Close()
	if err := goleak.Find(); code == 0 && err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

// fixture is a test's private RTI, and the transport with which federates connect.
type fixture struct {
	*testing.T
	ctx       context.Context
	server    *rti.Server
	address   string
	transport string
	// nodes lists a cluster's addresses. The first federate joins nodes[0], which is server, and the rest join the
	// other nodes round-robin.
	nodes              []string
	connectionCount    atomic.Int32
	leaderWrittenBytes atomic.Int64
}

func newFixture(t *testing.T, transport string) *fixture {
	if transport == "shm" && runtime.GOOS != "linux" {
		t.Skip("rings need Linux")
	}
	fx := &fixture{T: t, ctx: NewTestContext(t), transport: transport}
	fx.startServer(rti.Config{})
	return fx
}

func (fx *fixture) startServer(config rti.Config) {
	fx.server = rti.New(config)
	fx.address = Serve(fx, fx.server)
}

// runOnEachTransport runs in parallel with other tests, so a test that saturates or measures the process must not use it.
func runOnEachTransport(t *testing.T, test func(*fixture)) {
	t.Parallel()
	runOnEachTransportSerially(t, test)
}

func runOnEachTransportSerially(t *testing.T, test func(*fixture)) {
	transports := []string{"shm", "grpc", "fedpro"}
	for _, transport := range transports {
		t.Run(transport, func(t *testing.T) { test(newFixture(t, transport)) })
	}
	// Run the clusters concurrently regardless of the core count, because a new cluster waits before it creates a federation.
	var clusters sync.WaitGroup
	for _, transport := range transports {
		clusters.Go(func() { t.Run(transport+" across nodes", func(t *testing.T) { test(newCluster(t, transport, 2)) }) })
	}
	clusters.Wait()
}

func (fx *fixture) buildOptions(extraOptions ...federate.Option) []federate.Option {
	options := []federate.Option{federate.WithRTI(fx.address)}
	if connectionNumber := int(fx.connectionCount.Add(1)); fx.nodes != nil && connectionNumber > 1 {
		options[0] = federate.WithRTI(fx.nodes[1+connectionNumber%(len(fx.nodes)-1)])
	}
	return slices.Concat(options, []federate.Option{testclient.WithTransport(fx.transport)}, extraOptions)
}

// peer is a federate that publishes and subscribes to Note, and logs the messages that it receives.
type peer struct {
	*federate.Federate
	note *federate.Class
	text federate.Parameter
	log  []string
}

func (fx *fixture) joinPublisher(name string, options ...federate.Option) *peer {
	f := Must(federate.Join(fx.ctx, "test", name, fx.buildOptions(append(options, federate.WithModule("test.fed", []byte(model)))...)...))
	fx.Cleanup(f.Close)
	p := &peer{Federate: f, note: Must(f.Publish(fx.ctx, "Note"))}
	p.text = Must(p.note.Parameter("Text"))
	return p
}

func (fx *fixture) joinSubscriber(name string, options ...federate.Option) *peer {
	p := fx.joinPublisher(name, options...)
	Must(p.Subscribe(fx.ctx, "Note", func(in *federate.Interaction) {
		entry := fmt.Sprintf("%.20s", in.Value(p.text))
		if t, timed := in.Time(); timed {
			entry += "@" + t.String()
		}
		p.log = append(p.log, entry)
	}))
	return p
}

func (p *peer) newTextValue(text string) federate.Value {
	return federate.Value{Parameter: p.text, Bytes: []byte(text)}
}

func (fx *fixture) expectLog(p *peer, expected ...string) {
	fx.Helper()
	for len(p.log) < len(expected) {
		OK(p.Receive(fx.ctx))
	}
	if !slices.Equal(p.log, expected) {
		fx.Fatalf("got %q, expected %q", p.log, expected)
	}
}

func (fx *fixture) expectError(err, expected error) {
	fx.Helper()
	if !errors.Is(err, expected) {
		fx.Fatalf("got %v, expected %v", err, expected)
	}
}

func (fx *fixture) expectTime(actual, expected federate.Time) {
	fx.Helper()
	if actual != expected {
		fx.Fatalf("got time %v, expected %v", actual, expected)
	}
}

// awaitMember waits until the named federate's status, which is zero if it has not joined, satisfies condition.
func (fx *fixture) awaitMember(observer *peer, name string, condition func(federate.MemberStatus) bool) {
	for tick := time.Tick(time.Millisecond); ; <-tick {
		var member federate.MemberStatus
		for _, m := range Must(observer.Status(fx.ctx)).Members {
			if m.Name == name {
				member = m
			}
		}
		if condition(member) {
			return
		}
	}
}

// runInBackground runs work, and returns the function that waits for its result.
func runInBackground(work func() error) func() error {
	result := make(chan error, 1)
	go func() { result <- work() }()
	return func() error { return <-result }
}

func getError[T any](_ T, err error) error { return err }
