// Release builds rtid's archives and Debian packages, and their checksums.
// Run it from the root of a git checkout. It needs GNU tar, dpkg-deb and cc.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

const host = platform(runtime.GOOS + "/" + runtime.GOARCH)

// platform is as Go writes it: linux/amd64.
type platform string

func (p platform) split() (system, architecture string) {
	system, architecture, _ = strings.Cut(string(p), "/")
	return system, architecture
}

type release struct {
	revision
	outputDirectory, maintainer string
	workDirectory               string
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("release: ")
	var r release
	flag.StringVar(&r.outputDirectory, "out", "dist", "the `folder` to write to")
	flag.StringVar(&r.maintainer, "maintainer", "not named", "the package's maintainer, as \"`NAME <ADDRESS>`\"")
	platforms := flag.String("for", string(host), "a `list` such as linux/amd64,linux/arm64,darwin/arm64,windows/amd64")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q", flag.Arg(0))
	}
	if err := r.build(strings.Split(*platforms, ",")); err != nil {
		log.Fatal(err)
	}
}

func (r *release) build(platforms []string) (err error) {
	if err := checkPlatforms(platforms); err != nil {
		return err
	}
	if _, err := os.Stat("deploy/release"); err != nil {
		return errors.New("run this from the root of the repository")
	}
	if r.revision, err = readRevision("."); err != nil {
		return err
	}
	if r.workDirectory, err = os.MkdirTemp("", "rtid-release-"); err != nil {
		return err
	}
	defer os.RemoveAll(r.workDirectory)
	var files []string
	for _, p := range platforms {
		packed, err := r.pack(platform(p))
		if err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
		files = append(files, packed...)
	}
	return r.writeChecksums(files)
}

func checkPlatforms(platforms []string) error {
	known, err := runCommand(exec.Command("go", "tool", "dist", "list"))
	for _, p := range platforms {
		if err == nil && !strings.Contains("\n"+known, "\n"+p+"\n") {
			return fmt.Errorf("-for takes platforms such as linux/arm64, not %q", p)
		}
	}
	return err
}

// pack returns the names of the files that it has written.
func (r *release) pack(p platform) ([]string, error) {
	system, architecture := p.split()
	name := fmt.Sprintf("rtid-%s-%s-%s", r.version, system, architecture)
	tree := &tree{dir: filepath.Join(r.workDirectory, name)}
	if err := errors.Join(r.populateTree(tree, p), os.MkdirAll(r.outputDirectory, 0o777)); err != nil {
		return nil, err
	}
	archive := name + ".tar.gz"
	_, err := runCommand(exec.Command("tar", "--force-local", "-czf", filepath.Join(r.outputDirectory, archive), "-C", r.workDirectory,
		"--sort=name", "--owner=0", "--group=0", "--numeric-owner", fmt.Sprint("--mtime=@", r.time.Unix()), name))
	if err != nil || debianArchitectures[p] == "" {
		return []string{archive}, err
	}
	deb, err := r.packDebian(tree.dir, p)
	return []string{archive, deb}, err
}

func (r *release) writeChecksums(files []string) error {
	var sums []byte
	for _, name := range files {
		content, err := os.ReadFile(filepath.Join(r.outputDirectory, name))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), name)
		fmt.Println(filepath.Join(r.outputDirectory, name))
	}
	return os.WriteFile(filepath.Join(r.outputDirectory, "SHA256SUMS"), sums, 0o666)
}

// runCommand runs cmd with additional environment variables, and returns its stdout. The error includes its
// stderr.
func runCommand(cmd *exec.Cmd, variables ...string) (string, error) {
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = append(cmd.Environ(), variables...), &stderr
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return string(text), nil
}
