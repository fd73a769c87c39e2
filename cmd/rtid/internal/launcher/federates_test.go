//go:build linux

package launcher

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/netip"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/federate/optimistic"
)

// TestMain lets the test binary be a federate: [rtid, role, NAME].
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "role" {
		os.Setenv("GORACE", "atexit_sleep_ms=0")
		goleak.VerifyTestMain(m)
	}
	ctx := context.Background()
	var options []federate.Option
	if os.Args[2] == "kernel" {
		options = append(options, optimistic.WithKernel())
	}
	f, err := federate.JoinFromEnv(ctx, options...)
	if err == nil {
		err = errors.Join(roles[os.Args[2]](ctx, f), f.Resign(ctx))
	}
	if err != nil {
		log.Fatal(err)
	}
}

var roles = map[string]func(context.Context, *federate.Federate) error{
	"kernel":   runKernel,
	"exchange": func(ctx context.Context, f *federate.Federate) error { return exchangeDatagrams(ctx, f, 0, nil) },
	"early": func(ctx context.Context, f *federate.Federate) error {
		return exchangeDatagrams(ctx, f, 300*time.Millisecond, nil)
	},
	"endless": func(ctx context.Context, f *federate.Federate) error {
		return exchangeDatagrams(ctx, f, time.Hour, nil)
	},
	"ignore-sigterm": func(ctx context.Context, f *federate.Federate) error {
		signal.Ignore(syscall.SIGTERM)
		return exchangeDatagrams(ctx, f, time.Hour, nil)
	},
	"crash": func(ctx context.Context, f *federate.Federate) error {
		return exchangeDatagrams(ctx, f, 0, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) })
	},
	"slow-step": func(ctx context.Context, f *federate.Federate) error {
		return exchangeDatagrams(ctx, f, 0, func() { time.Sleep(30 * time.Millisecond) })
	},
	"stall": func(ctx context.Context, f *federate.Federate) error { return exchangeDatagrams(ctx, f, 0, hang) },
	"unready": func(context.Context, *federate.Federate) error {
		hang()
		return nil
	},
	"slow-report": func(ctx context.Context, f *federate.Federate) error {
		err := exchangeDatagrams(ctx, f, 0, nil)
		time.Sleep(slowPollInterval + 2*drainTimeout)
		fmt.Println("report written")
		return err
	},
	"long-report": func(ctx context.Context, f *federate.Federate) error {
		err := exchangeDatagrams(ctx, f, 0, nil)
		fmt.Println(strings.Repeat("a line of the report\n", 20_000) + "the end")
		return err
	},
	"untimed": func(ctx context.Context, f *federate.Federate) error {
		err := errors.Join(f.DisableRegulation(ctx), f.DisableConstrained(ctx), f.Ready(ctx))
		time.Sleep(2 * drainTimeout)
		fmt.Println("done")
		return err
	},
	"point": func(ctx context.Context, f *federate.Federate) error {
		return errors.Join(f.Ready(ctx), f.RegisterPoint(ctx, "loaded", nil), f.Synchronize(ctx, "loaded"))
	},
	"describe": func(ctx context.Context, f *federate.Federate) error {
		_, classErr := f.Class(ctx, "Horn")
		status, err := f.Status(ctx)
		dir, _ := os.Getwd()
		steps := 0
		runErr := f.Run(ctx, federate.Loop{OnStep: func(time.Duration) error { steps++; return nil }})
		fmt.Printf("%s %d %s %s\n", status.Members[len(status.Members)-1].Carrier, steps, os.Getenv("SITE"), dir[strings.LastIndex(dir, "/"):])
		fmt.Fprint(os.Stderr, "no line end")
		return errors.Join(classErr, err, runErr)
	},
}

func hang() {
	fmt.Println("hanging")
	time.Sleep(time.Minute)
}

// exchangeDatagrams sends a datagram in each step, which every other federate that runs this function receives.
func exchangeDatagrams(ctx context.Context, f *federate.Federate, until time.Duration, onHalfSecond func()) error {
	address, receivedCount := netip.MustParseAddrPort("127.0.3.1:5000"), 0
	udp, err := f.ListenUDP(ctx, address, func(*federate.BaseMsg) { receivedCount++ })
	if err != nil {
		return err
	}
	return f.Run(ctx, federate.Loop{Until: until, OnStep: func(now time.Duration) error {
		if now == 500*time.Millisecond && onHalfSecond != nil {
			onHalfSecond()
		}
		return udp.SendTo(ctx, address, fmt.Append(nil, receivedCount))
	}})
}
