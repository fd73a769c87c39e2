package shmadapter

import (
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"
)

// BenchmarkScale gives the processor time of a round of each workload in testdata/load.c, summed over all processes.
func BenchmarkScale(b *testing.B) {
	if err := compile(b.Context(), "testdata", slices.Concat(warningFlags, []string{"-O1", "load.c", "-pthread", "-o", filepath.Join(testLibrary.Dir, "load")}), nil); err != nil {
		b.Fatal(err)
	}
	benchmarkSizes(b, "programs", func(fx *fixture, size, rounds int) { fx.addRing(size, 64, rounds/size) }, 2, 10, 50)
	benchmarkSizes(b, "datagrams", func(fx *fixture, size, rounds int) { fx.addRing(2, size, rounds/2) }, 0, 1400, 65507)
	benchmarkSizes(b, "writes", func(fx *fixture, size, rounds int) {
		fx.addLoad("2.1", "sink", 0, 0)
		fx.addLoad("1.1", "source", size, rounds, "127.0.2.1")
	}, 64, 4096, 65536)
	for _, kind := range []string{"sockets", "connections", "timers", "sleepers", "runners"} {
		benchmarkSizes(b, kind, func(fx *fixture, size, rounds int) { fx.addLoad("1.1", kind, size, rounds) }, 10, 100, 900)
	}
	benchmarkSizes(b, "launch", func(fx *fixture, size, _ int) { fx.addRing(size, 0, 0) }, 2, 10, 50)
}

func benchmarkSizes(b *testing.B, name string, add func(fx *fixture, size, rounds int), sizes ...int) {
	for _, size := range sizes {
		b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
			idle, busy := measureCPUTime(b, func(fx *fixture) { add(fx, size, 0) }), measureCPUTime(b, func(fx *fixture) { add(fx, size, b.N) })
			b.ReportMetric(0, "ns/op")
			if name == "launch" {
				b.ReportMetric(float64(busy.Microseconds())/float64(size), "program-µs")
			} else {
				b.ReportMetric(float64((busy-idle).Microseconds())/float64(b.N), "round-µs")
			}
		})
	}
}

func measureCPUTime(b *testing.B, add func(*fixture)) time.Duration {
	fx := newFixture(b, ms, 1000*time.Hour)
	add(fx)
	before := getCPUTime()
	fx.run()
	return getCPUTime() - before
}

func getCPUTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // it fails only for bad arguments
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// addRing has each program send to the next, which is in the other group.
func (fx *fixture) addRing(programs, bytes, rounds int) {
	host := func(i int) string { return fmt.Sprint(1+i%2, ".", 1+i%programs) }
	for i := range programs {
		fx.addLoad(host(i), "datagrams", bytes, rounds, "127.0."+host(i+1))
	}
}

func (fx *fixture) addLoad(host string, args ...any) {
	cmd := fx.addUnmodified("at"+host, host, "load")
	for _, arg := range args {
		cmd.Args = append(cmd.Args, fmt.Sprint(arg))
	}
}
