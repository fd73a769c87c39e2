package demo_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rtid/rtid/cmd/rtid/internal/demo"
	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
	"github.com/rtid/rtid/cmd/rtid/internal/launcher"
	"github.com/rtid/rtid/test/equipmenttest"
)

const resupplyDirectory = "../../../../examples/resupply"

// outputBuffer is written by one goroutine for each program.
type outputBuffer struct {
	mu sync.Mutex
	strings.Builder
}

func (t *outputBuffer) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.Builder.Write(p)
}

func buildResupplyExample(t *testing.T) *federationfile.File {
	equipmenttest.SkipIfUnsupported(t)
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(resupplyDirectory)); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command("go", "build", "-o", filepath.Join(dir, "sites/sites"), resupplyDirectory+"/sites").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Setenv("CC", "cc -Wall -Wextra -Werror")
	file, err := federationfile.Load(filepath.Join(dir, "federation.yaml"))
	if err == nil {
		err = demo.Build(t.Context(), file)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// runOutcome holds the results that must not depend on the mode.
type runOutcome struct{ depot, model, digest string }

var (
	depotLinePattern = regexp.MustCompile(`depot \| .*`)
	modelLinePattern = regexp.MustCompile(`(model digest .* committed), (\d+) rolled back`)
)

func runInMode(t *testing.T, file *federationfile.File, mode string) (o runOutcome, rolledBack int) {
	command := file.Federates[0].Command
	command[len(command)-1] = mode
	var output outputBuffer
	result, err := launcher.Run(t.Context(), file, launcher.Options{Stdout: &output, Stderr: &output})
	model := modelLinePattern.FindStringSubmatch(output.String())
	if err != nil || model == nil {
		t.Fatalf("%s: %v\n%s", mode, err, &output)
	}
	rolledBack, _ = strconv.Atoi(model[2])
	return runOutcome{fmt.Sprint(depotLinePattern.FindAllString(output.String(), -1)), model[1], result.Digest}, rolledBack
}

func TestDepotReceivesOnlyCommittedEvents(t *testing.T) {
	file := buildResupplyExample(t)
	file.Network.Until = 21 * time.Second // just after the depot has run out
	expected, _ := runInMode(t, file, "sequential")
	if !strings.Contains(expected.depot, " 0 left") || !strings.Contains(expected.depot, " requests") {
		t.Errorf("the depot printed %s", expected.depot)
	}
	if got, rolledBack := runInMode(t, file, "optimistic"); got != expected || rolledBack == 0 {
		t.Errorf("got %+v with %d rolled back\nexpected %+v", got, rolledBack, expected)
	}
}
