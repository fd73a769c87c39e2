package main

import (
	"io"
	"os"
	"strings"
	"testing"
)

func TestOutputCannotOverwriteInputOrOtherOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("input", []byte("2 1\n2\n1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range []string{
		"partition input --parts 2 --out new --svg ./new",
		"sim phold --until 1 --map input --csv ./input",
	} {
		root := newRootCommand()
		root.SetOut(io.Discard)
		root.SetArgs(strings.Fields(args))
		if err := root.Execute(); err == nil || !strings.Contains(err.Error(), "named twice") {
			t.Errorf("%s: got %v", args, err)
		}
	}
}
