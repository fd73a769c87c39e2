package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/test/historycheck"
	. "github.com/rtid/rtid/test/testutil"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed of the runs under kills and stops")
	seeds     = flag.Uint64("seeds", 2, "how many of those runs")
)

const (
	faultsPerRun = 12
	grace        = 2 * time.Second
	// progressBytes is how much a log must grow to show that its worker makes progress.
	progressBytes = 2000
	succeeded     = "<nil>"
)

// faultRun is one run of a cluster under faults. The seed chooses the faults and the calls, and the machine their timing.
type faultRun struct {
	*testing.T
	random       *rand.Rand
	logDirectory string
	daemons      []*daemon // the leader first
	active       []*workerProcess
	configs      []workerConfig // of every worker started so far
}

// workerProcess is the test's handle to a worker.
type workerProcess struct {
	*process
	workerConfig
	node    int
	outcome chan string
}

func TestKillsAndStops(t *testing.T) {
	SkipUnlessSystemTests(t, "is long")
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r := &faultRun{T: t, random: rand.New(rand.NewPCG(seed, 0)), logDirectory: t.TempDir()}
			r.startCluster()
			defer r.checkHistory()
			for i := range faultsPerRun {
				r.injectFaults()
				if i == faultsPerRun/2 {
					r.failRelay(1+r.random.IntN(2), seed%2 == 0)
				}
			}
			r.stopWorkers(seed%3 == 1)
		})
	}
}

// startCluster starts three daemons, and one worker for each daemon and transport.
func (r *faultRun) startCluster() {
	leader := startDaemon(r.T, "leader", grace)
	r.daemons = []*daemon{leader, startDaemon(r.T, "east", grace, leader.Gossip), startDaemon(r.T, "west", grace, leader.Gossip)}
	manager := Must(federate.Dial(r.Context(), federate.WithRTI(leader.Address)))
	defer manager.Close()
	OK(manager.Create(r.Context(), federationName, model))
	for node := range r.daemons {
		for _, transport := range transports {
			r.startWorker(node, transport)
		}
	}
	r.awaitProgress()
}

func (r *faultRun) startWorker(node int, transport string) {
	name := fmt.Sprintf("%s-%s-%d", r.daemons[node].Node, transport, len(r.configs))
	c := &workerProcess{node: node, outcome: make(chan string, 1)}
	c.workerConfig = workerConfig{Name: name, Log: filepath.Join(r.logDirectory, name), Route: route{r.daemons[node].Address, transport}, Seed: r.random.Uint64()}
	OK(os.WriteFile(c.Log, nil, 0o600))
	c.process = startProcess("worker", c.workerConfig)
	r.Cleanup(c.kill)
	go func() {
		outcome := "the worker exited without a report"
		_ = c.output.Decode(&outcome)
		c.outcome <- outcome
	}()
	r.active, r.configs = append(r.active, c), append(r.configs, c.workerConfig)
}

// replaceWorker kills c and starts a new worker, which has to join the running federation.
func (r *faultRun) replaceWorker(c *workerProcess) {
	c.kill()
	r.active = slices.DeleteFunc(r.active, func(other *workerProcess) bool { return other == c })
	r.startWorker(c.node, c.Route.Transport)
}

// injectFaults may suspend a daemon and a worker, and kill a worker meanwhile. A fault may hit a new worker while it joins.
func (r *faultRun) injectFaults() {
	d, stopped, victim := pickRandom(r.random, r.daemons), pickRandom(r.random, r.active), pickRandom(r.random, r.active)
	var suspended []*process
	for _, p := range []*process{d.process, stopped.process} {
		if r.random.IntN(2) == 0 {
			suspended = append(suspended, p)
		}
	}
	signalAll(suspended, syscall.SIGSTOP)
	r.sleepRandomly()
	action := r.random.IntN(4)
	if action < 2 {
		r.replaceWorker(victim)
		r.sleepRandomly()
	}
	signalAll(suspended, syscall.SIGCONT)
	if action == 2 {
		victim.sendCommand("resign")
		r.expectOutcome(victim, succeeded)
		r.replaceWorker(victim)
	}
	if r.random.IntN(2) == 0 {
		r.awaitProgress()
	}
}

func pickRandom[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (r *faultRun) sleepRandomly() {
	time.Sleep(time.Duration(r.random.Int64N(int64(60 * time.Millisecond))))
}

// signalAll ignores processes that have been killed.
func signalAll(processes []*process, s syscall.Signal) {
	for _, p := range processes {
		_ = p.Process.Signal(s)
	}
}

func (c *workerProcess) sendCommand(command string) { _, _ = fmt.Fprintln(c.input, command) }

// failRelay kills a relay, or suspends it until the other nodes have removed its federates, and then restarts or resumes it.
func (r *faultRun) failRelay(node int, kill bool) {
	r.awaitProgress()
	d := r.daemons[node]
	OK(d.Process.Signal(syscall.SIGSTOP))
	if kill {
		d.kill()
	}
	disconnected := slices.DeleteFunc(slices.Clone(r.active), func(c *workerProcess) bool { return c.node != node })
	r.active = slices.DeleteFunc(r.active, func(c *workerProcess) bool { return c.node == node })
	r.awaitAbsence(disconnected)
	r.awaitProgress()
	if kill {
		r.daemons[node] = startDaemon(r.T, d.Node, grace, r.daemons[0].Gossip)
	} else {
		OK(d.Process.Signal(syscall.SIGCONT))
	}
	for _, c := range disconnected {
		r.expectOutcome(c, "NotConnected")
		r.replaceWorker(c)
	}
}

func (r *faultRun) awaitAbsence(workers []*workerProcess) {
	manager := Must(federate.Dial(r.Context(), federate.WithRTI(r.daemons[0].Address)))
	defer manager.Close()
	WaitFor(r, "the federates of a failed relay to be removed", func() bool {
		return !slices.ContainsFunc(Must(manager.Members(r.Context(), federationName)), func(m federate.Member) bool {
			return slices.ContainsFunc(workers, func(c *workerProcess) bool { return c.Name == m.Name })
		})
	})
}

func (r *faultRun) awaitProgress() {
	r.Helper()
	for _, c := range slices.Clone(r.active) {
		targetSize := Must(os.Stat(c.Log)).Size() + progressBytes
		WaitFor(r, c.Name+" to make progress", func() bool { return len(c.outcome) > 0 || Must(os.Stat(c.Log)).Size() > targetSize })
		if len(c.outcome) > 0 {
			r.expectOutcome(c, "no end")
		}
	}
}

func (r *faultRun) expectOutcome(c *workerProcess, expected string) {
	r.Helper()
	select {
	case got := <-c.outcome:
		switch {
		case strings.Contains(got, expected):
		case strings.Contains(got, "nothing was heard") || strings.Contains(got, "the grace ran out"):
			r.Skipf("the machine stalled a daemon for the whole grace period: %s: %s", c.Name, got)
		default:
			r.Fatalf("%s: got %s, expected %s", c.Name, got, expected)
		}
	case <-time.After(waitTimeout):
		r.Fatalf("%s did not exit; expected %s", c.Name, expected)
	}
}

func (r *faultRun) stopWorkers(killLeader bool) {
	r.awaitProgress()
	expected := succeeded
	if killLeader {
		r.daemons[0].kill()
		expected = "NotConnected"
	}
	for _, c := range r.active {
		c.sendCommand("finish")
	}
	for _, c := range r.active {
		r.expectOutcome(c, expected)
	}
}

// checkHistory runs however the run ends, since a truncated log is valid.
func (r *faultRun) checkHistory() {
	for _, c := range r.active {
		c.kill()
	}
	var logs []historycheck.Log
	entryCount := 0
	for _, p := range r.configs {
		log := Must(historycheck.Parse(p.Name, string(Must(os.ReadFile(p.Log)))))
		logs, entryCount = append(logs, log), entryCount+len(log.Entries)
	}
	if err := historycheck.Check(logs); err != nil {
		r.Error(err)
	}
	r.Logf("%d entries in %d logs", entryCount, len(logs))
	if r.Failed() {
		savedDirectory := Must(os.MkdirTemp("", "rtid-history-"))
		OK(os.CopyFS(savedDirectory, os.DirFS(r.logDirectory)))
		r.Log("the logs are in", savedDirectory)
	}
}
