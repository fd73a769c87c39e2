package shmadapter

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

func newNativeCommand(args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(testLibrary.Dir, "equipment"), args...)
}

func BenchmarkClockRead(b *testing.B) {
	b.Run("native", func(b *testing.B) {
		if err := newNativeCommand("clock_reads", strconv.Itoa(b.N)).Run(); err != nil {
			b.Fatal(err)
		}
	})
	b.Run("simulated", func(b *testing.B) {
		fx := newFixture(b, ms, time.Hour)
		fx.addUnmodified("p", "1.1", "equipment", "clock_reads", strconv.Itoa(b.N))
		fx.run()
	})
}

// BenchmarkExchange times a datagram of 64 bytes and its reply, between two unmodified programs.
func BenchmarkExchange(b *testing.B) {
	b.Run("loopback", func(b *testing.B) {
		pong, port := newNativeCommand("pong", "127.0.0.1", "0"), ""
		output, err := pong.StdoutPipe()
		if err := errors.Join(err, pong.Start()); err != nil {
			b.Fatal(err)
		}
		_, err = fmt.Fscan(output, &port)
		if err := errors.Join(err, newNativeCommand("ping", "127.0.0.1", port, strconv.Itoa(b.N)).Run(), pong.Wait()); err != nil {
			b.Fatal(err)
		}
	})
	for _, c := range [][2]string{{"one_group", "1.2"}, {"two_groups", "2.1"}} {
		b.Run(c[0], func(b *testing.B) {
			fx := newFixture(b, ms, 1000*time.Hour)
			fx.addUnmodified("pong", c[1], "equipment", "pong", "0.0.0.0", "7")
			fx.addUnmodified("ping", "1.1", "equipment", "ping", "127.0."+c[1], "7", strconv.Itoa(b.N))
			fx.run()
		})
	}
}

// BenchmarkDay times a simulated day of a program that wakes once a second.
func BenchmarkDay(b *testing.B) {
	fx := newFixture(b, ms, time.Duration(b.N)*24*time.Hour)
	fx.addUnmodified("p", "1.1", "equipment", "each_second")
	fx.run()
}
