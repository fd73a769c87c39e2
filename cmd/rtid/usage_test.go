//go:build linux

package main

import (
	"io"
	"net"
	"strings"
	"testing"
)

func executeQuietly(t *testing.T, line string) (output string, err error) {
	var text strings.Builder
	root := newRootCommand()
	root.SetArgs(strings.Fields(line))
	root.SetOut(&text)
	root.SetErr(io.Discard)
	err = root.ExecuteContext(t.Context())
	return text.String(), err
}

func TestUsageErrorsSuggestFix(t *testing.T) {
	occupied, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer occupied.Close()
	t.Chdir(t.TempDir())
	for line, expected := range map[string]string{
		"run":                       "usage: rtid run FILE",
		"record x":                  "usage: rtid record FEDERATION FILE",
		"fom check":                 "usage: rtid fom check FILE...",
		"run f.yaml --replay a.rec": "--replay and --only go together",
		"run f.yaml --only f":       "--replay and --only go together",
		"run f.yaml --host one --listen 127.0.0.1:0":           "--listen is for the embedded RTI",
		"status --rti 127.0.0.1":                               `HOST:PORT, such as 127.0.0.1:15160, not "127.0.0.1"`,
		"serve --saves . --listen " + occupied.Addr().String(): "another daemon",
	} {
		if _, err := executeQuietly(t, line); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("rtid %s: got %v, expected %q", line, err, expected)
		}
	}
}

func TestVersionFlagMatchesVersionCommand(t *testing.T) {
	expected, _ := executeQuietly(t, "version")
	if got, err := executeQuietly(t, "--version"); err != nil || got != expected || !strings.HasPrefix(got, "rtid ") {
		t.Errorf("got %q and %v, expected %q", got, err, expected)
	}
}
