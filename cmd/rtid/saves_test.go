//go:build linux

package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/rtid/rtid/federate"
)

func (d daemon) joinWithSaveHandlers(t *testing.T) *federate.Federate {
	f := d.join(t, "keeper")
	f.OnSaves(federate.Saves{Save: func(string) error { return nil }, Restore: func(string, string) error { return nil }})
	return f
}

// RLIMIT_FSIZE on the daemon simulates a full disk.
func (b rtidBinary) testSaves(t *testing.T) {
	state := t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	d, ctx := b.startServer(t), t.Context()
	f := d.joinWithSaveHandlers(t)
	_, err := f.Advance(ctx, 7)
	if err := errors.Join(err, f.Save(ctx, "../../s")); err != nil {
		t.Fatal(err)
	}
	_, err = f.Advance(ctx, 9)
	if err := errors.Join(err, unix.Prlimit(d.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 100, Max: 100}, nil)); err != nil {
		t.Fatal(err)
	}
	if err := f.Save(ctx, "../../s"); !errors.Is(err, federate.ErrNotSaved) || !strings.Contains(err.Error(), "file too large") {
		t.Fatalf("got %v", err)
	}
	directory := filepath.Join(state, "rtid", "saves")
	if files, err := os.ReadDir(directory); len(files) != 1 {
		t.Fatalf("the saves directory contains %v: %v", files, err)
	}
	_ = d.Process.Kill()

	t.Setenv("XDG_STATE_HOME", t.TempDir())
	f = b.startServer(t, "--saves", directory).joinWithSaveHandlers(t)
	if err := f.Restore(ctx, "../../s"); err != nil || f.Now() != 7 {
		t.Fatalf("restored to %v: %v", f.Now(), err)
	}
	if output, err := b.newCommand("serve", "--listen", "127.0.0.1:0", "--saves", d.readyFile).CombinedOutput(); err == nil || !strings.Contains(string(output), "not a folder") {
		t.Fatalf("%v: %s", err, output)
	}
}
