package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rtid/rtid/test/doctest"
	"github.com/rtid/rtid/test/equipmenttest"
	. "github.com/rtid/rtid/test/testutil"
)

const root = "../.."

// TestInstallMethods follows docs/install.md within the scripts of testdata, each in its own mount namespace.
func TestInstallMethods(t *testing.T) {
	SkipUnlessSystemTests(t, "needs root, git and dpkg")
	equipmenttest.SkipIfUnsupported(t)
	commands, dist := map[string]string{}, t.TempDir()
	for _, p := range doctest.Read(t, root) {
		for _, b := range p.Blocks {
			commands[b.Attributes["install"]] = b.Text
		}
	}
	// The scripts have no network, so what they need is fetched first.
	build := exec.Command("sh", "-c", "go mod download && "+strings.TrimSpace(commands["release"])+` -out "$0"`, dist)
	build.Dir = root
	if _, err := runCommand(build); err != nil {
		t.Fatal(err)
	}
	r, err := readRevision(root)
	if err != nil {
		t.Fatal(err)
	}
	for _, method := range []string{"go", "archive", "deb"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			runScript(t, method, "dist="+dist, "version="+r.version, "install_commands="+commands[method])
		})
	}
}

func runScript(t *testing.T, method string, variables ...string) {
	// Unlike t.TempDir, this has no parent that keeps other users out.
	work, err := os.MkdirTemp("", "rtid-install-") //nolint:usetesting // see above
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(work)
	cmd := exec.CommandContext(t.Context(), "bash", "-euxo", "pipefail", filepath.Join("deploy/release/testdata", method+".sh"))
	cmd.Dir = root
	cmd.Env = append(append(os.Environ(), "work="+work), variables...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET}
	if text, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
}

func TestUnknownPlatformIsRejectedBeforeBuild(t *testing.T) {
	if err := new(release).build([]string{"linux/amd64", "arm64"}); err == nil || !strings.Contains(err.Error(), `not "arm64"`) {
		t.Errorf("got %v", err)
	}
}
