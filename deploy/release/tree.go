package main

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	mainPackage     = "./cmd/rtid"
	versionVariable = "github.com/rtid/rtid/internal/base/version.release"
	// equipmentPlatform is the one platform that has the C library.
	equipmentPlatform = platform("linux/amd64")
	docDirectory      = "share/doc/rtid/"
)

var completions = map[string]string{
	"bash": "share/bash-completion/completions/rtid",
	"zsh":  "share/zsh/vendor-completions/_rtid",
	"fish": "share/fish/vendor_completions.d/rtid.fish",
}

// tree is a directory with the layout of /usr. It keeps its first error.
type tree struct {
	dir string
	err error
}

// setError stores err if it is the tree's first error.
func (t *tree) setError(err error) { t.err = cmp.Or(t.err, err) }

// recordError passes err to setError, and returns text.
func (t *tree) recordError(text string, err error) string {
	t.setError(err)
	return text
}

func (t *tree) write(name, content string) {
	path := filepath.Join(t.dir, name)
	t.setError(os.MkdirAll(filepath.Dir(path), 0o755))
	t.setError(os.WriteFile(path, []byte(content), 0o644))
}

func (t *tree) copy(name, source string) { t.write(name, t.recordError(readText(source))) }

func readText(path string) (string, error) {
	content, err := os.ReadFile(path)
	return string(content), err
}

// setModes undoes the builder's umask.
func setModes(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		mode := fs.FileMode(0o644)
		if entry.IsDir() || filepath.Base(filepath.Dir(path)) == "bin" || slices.Contains(debianScripts, entry.Name()) {
			mode = 0o755
		}
		return os.Chmod(path, mode)
	})
}

func (r *release) populateTree(t *tree, p platform) error {
	// This host's rtid makes the completions and the library.
	rtid := filepath.Join(r.workDirectory, "tools/rtid")
	if err := r.compile(filepath.Dir(rtid), host); err != nil {
		return err
	}
	if p == host {
		t.copy("bin/rtid", rtid)
	} else if err := r.compile(filepath.Join(t.dir, "bin"), p); err != nil {
		return err
	}
	for shell, name := range completions {
		t.write(name, t.recordError(runCommand(exec.Command(rtid, "completion", shell))))
	}
	if system, _ := p.split(); system == "linux" {
		t.copy("lib/systemd/system/rtid.service", "deploy/systemd/rtid.service")
		t.copy("lib/sysusers.d/rtid.conf", "deploy/systemd/sysusers.conf")
	}
	if p == equipmentPlatform {
		r.addLibrary(t, rtid)
	}
	addDocuments(t, p)
	t.setError(setModes(t.dir))
	return t.err
}

// getBuildEnv returns the variables that make the go command build a static binary for p.
func (p platform) getBuildEnv() []string {
	system, architecture := p.split()
	return []string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=" + architecture}
}

func (r *release) compile(dir string, p platform) error {
	_, err := runCommand(exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -X "+versionVariable+"="+r.version,
		"-o", dir+"/", mainPackage), p.getBuildEnv()...)
	return err
}

// addLibrary has rtid build the library as it would for a user, less the debugging data, which names temporary directories.
func (r *release) addLibrary(t *tree, rtid string) {
	var library struct{ Dir string }
	flagsJSON := t.recordError(runCommand(exec.Command(rtid, "cflags", "--json"),
		"XDG_CACHE_HOME="+filepath.Join(r.workDirectory, "cache"), "CC="+cmp.Or(os.Getenv("CC"), "cc")+" -Wl,--strip-debug"))
	t.setError(json.Unmarshal([]byte(flagsJSON), &library))
	for _, name := range []string{"librtid.so", "rtid.h", "digest"} {
		t.copy("lib/rtid/"+name, filepath.Join(library.Dir, name))
	}
}

func addDocuments(t *tree, p platform) {
	names := t.recordError(runCommand(exec.Command("git", "ls-files", "-z", "--",
		"LICENSE", "README.md", "CHANGELOG.md", "docs", "examples", "deploy/systemd/cluster.conf", "*.proto", "*example_test.go")))
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		t.copy(docDirectory+name, name)
	}
	t.write(docDirectory+"THIRD-PARTY-NOTICES", t.recordError(collectNotices(p)))
}
