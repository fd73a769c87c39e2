package blobstore

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"
	"time"
)

var smallLimits = Limits{Saves: 2, SaveBytes: 10, DirectoryBytes: 10, MemoryBytes: 10}

func TestFullStoreRejectsPutAndKeepsContent(t *testing.T) {
	for _, path := range []string{"", filepath.Join(t.TempDir(), "new", "saves")} {
		store := New(path, smallLimits)
		for _, put := range []struct {
			label, content string
			fits           bool
		}{{"a", "1234", true}, {"b", "12", true}, {"c", "1", false}, {"a", "12345678", true}, {"a", "123456789", false}} {
			if err := store.Put(Name("f", put.label), []byte(put.content)); (err == nil) != put.fits {
				t.Errorf("%q, %v: %v", path, put, err)
			}
		}
		if content, err := store.Get(Name("f", "a")); string(content) != "12345678" {
			t.Errorf("%q: got %q, %v", path, content, err)
		}
		if _, err := store.Get(Name("g", "a")); !errors.Is(err, ErrMissing) {
			t.Errorf("%q: another federation's save gives %v", path, err)
		}
	}
}

func TestNamesAreStableAndContainNoClientText(t *testing.T) {
	if got := Name("yard", "noon"); got != "fc7db999e760eabbcbd79f3c5e8480e76e1604a50b555356871bb34ef0ce7ade.save" {
		t.Errorf("earlier saves would not be found under %s", got)
	}
	for _, text := range []string{"", "..", "../../x", "/x", `C:\x`, "CON", "ü"} {
		if name := Name(text, text); !regexp.MustCompile(`^[0-9a-f]{64}\.save$`).MatchString(name) {
			t.Errorf("%q gives %q", text, name)
		}
	}
}

func TestDirectoryIsPrivateAndStaleTempFilesAreRemoved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "saves")
	store, old := New(path, smallLimits), time.Now().Add(-2*staleTempFileAge)
	err := store.Put("a.save", nil)
	for _, name := range []string{"old" + tempFileSuffix, "notes.txt", "new" + tempFileSuffix} {
		err = errors.Join(err, os.WriteFile(filepath.Join(path, name), nil, 0o600))
	}
	err = errors.Join(err, os.Chtimes(filepath.Join(path, "old"+tempFileSuffix), old, old), os.Chtimes(filepath.Join(path, "notes.txt"), old, old))
	if err := errors.Join(err, store.Put("a.save", nil)); err != nil {
		t.Fatal(err)
	}
	if remaining, _ := os.ReadDir(path); len(remaining) != 3 || remaining[2].Name() != "notes.txt" {
		t.Errorf("left %v", remaining)
	}
	for _, name := range []string{path, filepath.Join(path, "a.save")} {
		if info, _ := os.Stat(name); runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", name, info.Mode())
		}
	}
}

func TestOversizedFileIsNotRead(t *testing.T) {
	path := t.TempDir()
	if err := os.WriteFile(filepath.Join(path, "a.save"), make([]byte, smallLimits.SaveBytes+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if content, err := New(path, smallLimits).Get("a.save"); err == nil {
		t.Errorf("got %d bytes", len(content))
	}
}
