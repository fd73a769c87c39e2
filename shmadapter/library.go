package shmadapter

import (
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

//go:embed c
var sources embed.FS

const (
	libraryFile = "librtid.so"
	// digestFile says which sources a library was built from.
	digestFile = "digest"
)

// Supported returns why equipment cannot run on this system, or nil.
func Supported() error { return checkPlatform(runtime.GOOS + "/" + runtime.GOARCH) }

func checkPlatform(platform string) error {
	if platform != "linux/amd64" {
		return fmt.Errorf("equipment programs need Linux on x86-64, and this is %s: run their groups on such a host, with --host", platform)
	}
	return nil
}

// Library is the C library that is preloaded into equipment programs, or linked with them.
type Library struct {
	// Dir holds librtid.so and rtid.h.
	Dir string
}

// FindLibrary returns the library that a package installed in ../lib/rtid beside
// the executable, if that is of this version. Otherwise it uses the user's cache, and
// compiles the library there on first use. Concurrent callers are safe.
func FindLibrary(ctx context.Context) (Library, error) {
	if err := Supported(); err != nil {
		return Library{}, err
	}
	if executable, err := os.Executable(); err == nil {
		if installed := (Library{filepath.Join(executable, "../../lib/rtid")}); installed.isCurrent() {
			return installed, nil
		}
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return Library{}, fmt.Errorf("finding a folder for the C library: %w", err)
	}
	if strings.ContainsAny(cache, ",:") {
		return Library{}, fmt.Errorf("the linker cannot take a comma or colon in %s: set XDG_CACHE_HOME to another folder", cache)
	}
	cached := Library{filepath.Join(cache, "rtid", "lib-"+computeSourceDigest())}
	if err := cached.build(ctx); err != nil {
		return Library{}, fmt.Errorf("building the C library in the cache, which XDG_CACHE_HOME can move: %w", err)
	}
	return cached, nil
}

// Flags returns the compiler arguments that build a program against the library.
func (l Library) Flags() []string {
	return []string{"-I" + l.Dir, "-L" + l.Dir, "-Wl,-rpath," + l.Dir, "-Wl,--push-state,--no-as-needed,-lrtid,--pop-state"}
}

// Compile runs the C compiler in dir with args and the library's flags. The
// error holds the compiler's output.
func (l Library) Compile(ctx context.Context, dir string, args ...string) error {
	return compile(ctx, dir, args, l.Flags())
}

// compile runs $CC, or else cc.
func compile(ctx context.Context, dir string, args, trailingArgs []string) error {
	compiler := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("CC")), "cc"))
	cmd := exec.CommandContext(ctx, compiler[0], append(append(compiler[1:], args...), trailingArgs...)...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("there is no C compiler called %q: install one, or name it in CC", compiler[0])
	case err != nil:
		return fmt.Errorf("%s: %w\n%s", compiler[0], err, output)
	}
	return nil
}

func (l Library) exists() bool {
	_, err := os.Stat(filepath.Join(l.Dir, libraryFile))
	return err == nil
}

// isCurrent is false for a library that another version of rtid installed.
func (l Library) isCurrent() bool {
	digest, _ := os.ReadFile(filepath.Join(l.Dir, digestFile))
	return string(digest) == computeSourceDigest() && l.exists()
}

// build compiles in a temporary directory and renames it, so that the library appears atomically.
func (l Library) build(ctx context.Context) error {
	if l.exists() {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(l.Dir), 0o755); err != nil {
		return err
	}
	buildDirectory, err := os.MkdirTemp(filepath.Dir(l.Dir), "build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(buildDirectory)
	if err := compileLibrary(ctx, buildDirectory); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(buildDirectory, digestFile), []byte(computeSourceDigest()), 0o644); err != nil {
		return err
	}
	if err := os.Rename(buildDirectory, l.Dir); err != nil && !l.exists() {
		return fmt.Errorf("%w (delete that folder and try again)", err)
	}
	return nil
}

// libraryFlags disable features that would rename or inline the functions that the
// library defines, and keep its checks of pointers that libc declares non-null.
// The library starts before all others, so that it sees their threads and calls.
var libraryFlags = []string{
	"-std=gnu11", "-O2", "-g", "-shared", "-fPIC", "-fvisibility=hidden", "-fno-delete-null-pointer-checks", "-fno-strict-aliasing",
	"-D_GNU_SOURCE", "-U_FORTIFY_SOURCE", "-Wl,-z,initfirst,-z,now,-soname," + libraryFile, "-o", "../" + libraryFile,
}

// compileLibrary leaves the library and its header in outputDirectory, and its sources, for debuggers, in the subdirectory c.
func compileLibrary(ctx context.Context, outputDirectory string, extra ...string) error {
	header, _ := sources.ReadFile("c/rtid.h")
	if err := errors.Join(os.CopyFS(outputDirectory, sources), os.WriteFile(filepath.Join(outputDirectory, "rtid.h"), header, 0o644), os.Chmod(outputDirectory, 0o755)); err != nil {
		return err
	}
	files, _ := fs.Glob(os.DirFS(filepath.Join(outputDirectory, "c")), "*.c")
	args := slices.Clone(libraryFlags)
	for _, file := range files { // as one unit, which builds sooner and inlines across files
		args = append(args, "-include", file)
	}
	return compile(ctx, filepath.Join(outputDirectory, "c"), append(args, "-xc", os.DevNull), append(extra, "-ldl", "-pthread"))
}

// computeSourceDigest names the cached library, so that a new rtid never uses an old one.
func computeSourceDigest() string {
	digest := sha256.New()
	fmt.Fprintln(digest, runtime.GOARCH, libraryFlags)
	files, _ := fs.Glob(sources, "c/*")
	for _, name := range files {
		text, _ := sources.ReadFile(name)
		fmt.Fprintf(digest, "%s %d\n%s", name, len(text), text)
	}
	return fmt.Sprintf("%x", digest.Sum(nil)[:8])
}
