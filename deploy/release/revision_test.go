package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func runGit(t *testing.T, dir string, args ...string) {
	t.Helper()
	_, err := runCommand(exec.Command("git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...),
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_COMMITTER_DATE=2031-05-17T08:30:00Z")
	if err != nil {
		t.Fatal(err)
	}
}

func TestVersions(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	dir, shallow := t.TempDir(), t.TempDir()
	expectVersion := func(dir, version, debian string) {
		t.Helper()
		r, err := readRevision(dir)
		got := regexp.MustCompile(`\.[0-9a-f]{12}\b`).ReplaceAllString(r.version+" "+r.getDebianVersion(), ".HASH")
		if err != nil || got != version+" "+debian {
			t.Errorf("got %s and %v, expected %s %s", got, err, version, debian)
		}
	}
	writeFile := func(text string) {
		if err := os.WriteFile(filepath.Join(dir, "file"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	runGit(t, dir, "init")
	if _, err := readRevision(dir); err == nil || !strings.Contains(err.Error(), "needs a checkout") {
		t.Errorf("with no commit: %v", err)
	}
	writeFile("one")
	runGit(t, dir, "add", ".")
	runGit(t, dir, "commit", "-m", "one")
	runGit(t, dir, "tag", "not-a-version")
	expectVersion(dir, "v0.0.0+20310517083000.HASH", "0.0.0+20310517083000.HASH")
	runGit(t, dir, "tag", "v1.2.0-rc1")
	expectVersion(dir, "v1.2.0-rc1", "1.2.0~rc1")
	writeFile("two")
	expectVersion(dir, "v1.2.0-rc1+20310517083000.HASH.dirty", "1.2.0~rc1+20310517083000.HASH.dirty")
	runGit(t, dir, "commit", "-am", "two")
	expectVersion(dir, "v1.2.0-rc1+20310517083000.HASH", "1.2.0~rc1+20310517083000.HASH")
	runGit(t, shallow, "clone", "--depth=1", "file://"+dir, ".")
	expectVersion(shallow, "v0.0.0+20310517083000.HASH", "0.0.0+20310517083000.HASH")
}
