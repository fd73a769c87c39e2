package shmadapter

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
)

func TestSimulatedTime(t *testing.T) {
	for _, c := range []struct {
		scenario string
		until    time.Duration
		expected string
	}{
		{"steps", 40 * ms, "running 0: 0 10 20 30 end"},
		{"steps", 41 * ms, "running 0: 0 10 20 30 40 end"},
		{"step_timeouts", 20 * ms, "step@0 timeout@4 timeout@8 step@10 timeout@14 timeout@18"},
		{"polled_steps", 40 * ms, "10 20 30 end"},
		{"overrun", 60 * ms, "0 10 40 50 cleaned_up"},
		{"overrun", 30 * ms, "0 10"},
		{"ignores_end", 20 * ms, "0 0 2"},
		{"busy_loops", time.Second, "8000"},
		{"clocks", time.Hour, "1235 1235678 1235678 1235678 123\n" +
			"1577836801235678 1577836801.235678 1577836801.235678000 1577836801.235"},
	} {
		t.Run(c.scenario, func(t *testing.T) {
			fx := newFixture(t, 3*ms, c.until)
			fx.addScenario("p", "1.1", c.scenario)
			fx.run().expectOutput("p", c.expected)
		})
	}
}

func TestPeriodIsPerProgram(t *testing.T) {
	fx := newFixture(t, ms, 20*ms)
	fx.Tick = ms / 2
	fx.addScenario("slow", "1.1", "steps")
	fx.addScenario("quick", "1.2", "steps")
	fx.Programs[1].Period = 7 * ms / 2
	fx.run().expectOutput("slow", "running 0: 0 20 end")
	fx.expectOutput("quick", "running 0: 0 7 14 21 28 35 end")
}

func TestStandaloneProgramStepsInPhysicalTime(t *testing.T) {
	cmd := exec.Command(filepath.Join(testLibrary.Dir, "scenarios"), "steps")
	cmd.Env = []string{"RTID_PERIOD=20ms", "RTID_UNTIL=50ms"}
	start := time.Now()
	output, err := cmd.Output()
	if steps := len(strings.Fields(string(output))) - 3; err != nil || !strings.HasPrefix(string(output), "running 1: ") || steps < 1 || steps > 3 {
		t.Errorf("the program printed %q (%v), expected up to three steps", output, err)
	}
	if took := time.Since(start); took < 50*ms {
		t.Errorf("50 ms of physical time took %v", took)
	}
}

func TestStandalonePollingProgramGetsSteps(t *testing.T) {
	cmd := exec.Command(filepath.Join(testLibrary.Dir, "scenarios"), "polled_steps")
	cmd.Env = []string{"RTID_PERIOD=20ms", "RTID_UNTIL=200ms"}
	output, err := cmd.Output()
	if steps := len(strings.Fields(string(output))) - 1; err != nil || steps < 2 || steps > 10 {
		t.Errorf("the program printed %q (%v), expected up to ten steps, and more than the one at zero", output, err)
	}
}

func TestIdleProgramIsNotWoken(t *testing.T) {
	fx := newFixture(t, ms, 10*365*24*time.Hour)
	fx.addScenario("sender", "1.1", "beacon", "127.0.1.2", 7, 100, 1000)
	fx.addScenario("late_reader", "1.2", "bind_and_pause", 0)
	// The expected turns: loading, time zero and the end.
	if turns := fx.run().adapters["A"].findProgram("late_reader").turn; turns != 3 {
		t.Errorf("an idle program had %d turns, expected 3", turns)
	}
}

// addMixers adds four programs in two groups. Three of them send to the first at the same instants.
func (fx *fixture) addMixers(args ...any) *fixture {
	for _, p := range [][3]string{{"a", "1.1", "2.2"}, {"b", "1.2", "1.1"}, {"c", "2.1", "1.1"}, {"d", "2.2", "1.1"}} {
		fx.addScenario(p[0], p[1], append([]any{"mixer", "127.0." + p[2]}, args...)...)
	}
	return fx
}

func TestRunsAreDeterministicAcrossSpeedsAndTransports(t *testing.T) {
	first := newFixture(t, 10*ms, 2*time.Second).addMixers().run()
	if output := first.outputs["a"].String(); !strings.HasPrefix(output, "597 ") || first.status.Digest == "" {
		t.Fatalf("a printed %q, expected 3 messages in each of 199 steps; the digest is %q", output, first.status.Digest)
	}
	for _, options := range [][]federate.Option{nil, nil, {federate.WithoutRings()}} {
		fx := newFixture(t, 10*ms, 2*time.Second).addMixers("unevenly")
		fx.options = options
		fx.run().expectOutput("a", first.outputs["a"].String())
		if fx.status.Digest != first.status.Digest {
			t.Errorf("the digest is %s, but was %s", fx.status.Digest, first.status.Digest)
		}
	}
}

func TestFirstListedProgramBindsContendedPort(t *testing.T) {
	fx := newFixture(t, ms, time.Second)
	fx.addScenario("slow", "1.1", "bind_and_pause", 20_000_000)
	fx.addScenario("quick", "1.1", "bind_and_pause", 0)
	fx.run().expectOutput("slow", "bind(fd, TO(name)) = 0")
	fx.expectOutput("quick", "bind(fd, TO(name)): Address already in use")
}

// BenchmarkStep times a step in which four programs in two groups each send a datagram.
func BenchmarkStep(b *testing.B) {
	b.ReportAllocs()
	newFixture(b, 10*ms, time.Duration(b.N)*10*ms).addMixers().run()
}

// BenchmarkWake times a lone program's sleep, with one datagram sent.
func BenchmarkWake(b *testing.B) {
	b.ReportAllocs()
	fx := newFixture(b, ms, time.Duration(b.N)*time.Second)
	fx.addScenario("p", "1.1", "beacon", "127.0.9.9", 7, b.N, 1_000_000)
	fx.run()
}

// BenchmarkStream times a kibibyte of TCP between two groups, including generating and verifying the data.
func BenchmarkStream(b *testing.B) {
	b.SetBytes(1024)
	fx := newFixture(b, ms, time.Hour)
	fx.addScenario("source", "1.1", "source", "127.0.2.1", b.N*1024)
	fx.addScenario("sink", "2.1", "sink", 0)
	fx.run()
}
