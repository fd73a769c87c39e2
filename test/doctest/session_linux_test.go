package doctest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rtid/rtid/test/equipmenttest"
	. "github.com/rtid/rtid/test/testutil"
)

// TestCommands runs each page's commands in order, in a shell with an empty home directory.
func TestCommands(t *testing.T) {
	SkipUnlessSystemTests(t, "needs namespaces and outside programs")
	environment := installBinary(t)
	for _, p := range slices.DeleteFunc(Read(t, root), isMeasurementPage) {
		if script := buildScript(p); script != "" {
			t.Run(filepath.Base(p.Name), func(t *testing.T) {
				t.Parallel()
				if output, err := runScript(t, script, environment); err != nil {
					t.Errorf("%v\n%s", err, output)
				}
			})
		}
	}
	t.Run("failures are detected", func(t *testing.T) {
		for _, block := range []string{
			"sh\nfalse\ntrue", "console\n$ echo 2\n1", "console varies\n$ echo 2 s\n1 ms", "console fails\n$ true",
			"console background\n$ echo no\nyes", "console\none$ true\ntwo$ false",
		} {
			if output, _ := runScript(t, buildScript(parsePage("page", "```"+block+"\n```\n")), environment); !strings.Contains(output, "page:1 failed") {
				t.Errorf("%q gave %s", block, output)
			}
		}
	})
}

// installBinary builds rtid, and returns an environment that has it on PATH and shares this process's Go caches.
func installBinary(t *testing.T) []string {
	equipmenttest.SkipIfUnsupported(t)
	bin := t.TempDir()
	if output, err := exec.Command("go", "build", "-o", bin, root+"/cmd/rtid").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	caches, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	buildCache, moduleCache, _ := strings.Cut(strings.TrimSpace(string(caches)), "\n")
	cache, _ := os.UserCacheDir()
	checkout, _ := filepath.Abs(root)
	return []string{
		"PATH=" + bin + ":" + os.Getenv("PATH"), "checkout=" + checkout, "XDG_CACHE_HOME=" + cache,
		"GOCACHE=" + buildCache, "GOMODCACHE=" + moduleCache, "GOPROXY=off", "GOSUMDB=off", "GOFLAGS=-buildvcs=false",
	}
}

// runScript runs script in a new network namespace, so the pages' ports are free, and a new PID namespace, so its processes end with it.
func runScript(t *testing.T, script string, environment []string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	flags := []string{"--net", "--mount", "--pid", "--mount-proc", "--kill-child"}
	if os.Geteuid() != 0 {
		flags = append(flags, "--map-root-user")
	}
	cmd := exec.CommandContext(ctx, "unshare", append(flags, "bash", "-c", "source testdata/session.sh\n"+script)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Env = append(slices.Clone(environment), "work="+t.TempDir())
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// buildScript returns a script that calls the functions of testdata/session.sh.
func buildScript(p Page) (script string) {
	for _, b := range p.Blocks {
		if b.Has("file") {
			script += formatCall("add_to_file", b.Attributes["file"], b.Text)
		} else if b.Commands() != nil && !b.Has("skip") && !b.Has("install") {
			script += "location=" + b.Location + "\n" + buildCalls(b)
		}
	}
	return script
}

func buildCalls(b Block) (calls string) {
	if b.Has("checkout") {
		calls = "enter_checkout\n"
	}
	for _, c := range b.Commands() {
		function := "run"
		switch {
		case b.Has("background"):
			function = "run_in_background"
		case b.Has("fails"):
			function = "run_to_failure"
		case c.Host != "":
			function = "start"
		}
		calls += formatCall(function, append([]string{c.Host, c.Text}, buildOutputPatterns(c.Output, b.Has("varies"))...)...)
	}
	return calls + "await_started\n"
}

var numberPattern = regexp.MustCompile(`[0-9a-f]{16}|[0-9]+(\\\.[0-9]+)?`)

// buildOutputPatterns returns patterns that match whole lines, in which "..." stands for anything.
func buildOutputPatterns(lines []string, varies bool) (all []string) {
	for _, line := range lines {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*")
		if varies {
			pattern = numberPattern.ReplaceAllString(pattern, "[0-9a-f.]+")
		}
		all = append(all, " *"+strings.Join(strings.Fields(pattern), " +"))
	}
	return all
}

func formatCall(function string, arguments ...string) string {
	for _, a := range arguments {
		function += fmt.Sprintf(" '%s'", strings.ReplaceAll(a, "'", `'\''`))
	}
	return function + "\n"
}
