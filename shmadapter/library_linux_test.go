package shmadapter

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestLibraryIsBuiltOnceAndLinksProgram(t *testing.T) {
	cache, work := t.TempDir(), t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)
	compiler := os.Getenv("CC")
	t.Setenv("CC", "no-such-compiler")
	if _, err := FindLibrary(t.Context()); err == nil || !strings.Contains(err.Error(), `no C compiler called "no-such-compiler"`) {
		t.Errorf("without a compiler: %v", err)
	}

	t.Setenv("CC", compiler)
	var builds errgroup.Group
	for range 2 {
		builds.Go(func() error {
			_, err := FindLibrary(t.Context())
			return err
		})
	}
	if err := builds.Wait(); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(filepath.Join(cache, "rtid")); len(left) != 1 {
		t.Errorf("the cache holds %v, expected one library", left)
	}

	t.Setenv("CC", "no-such-compiler")
	library, err := FindLibrary(t.Context())
	if err != nil {
		t.Fatal("a cached library needs no compiler:", err)
	}
	t.Setenv("CC", compiler)
	source := "#include <rtid.h>\nint main(void) { return TicksRunning() == 1 && WaitingForEnterOnStep(-1) == RTID_STEP ? 0 : 1; }\n"
	if err := os.WriteFile(filepath.Join(work, "p.c"), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := library.Compile(t.Context(), work, "-std=c99", "-pedantic", "-Werror", "p.c", "-o", "p"); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command(filepath.Join(work, "p")).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
