package textio

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestReadTextNormalizesEncodingAndEnforcesLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	for _, content := range []string{"a\né", "a\r\né", "a\ré", "\ufeffa\né", "\xff\xfea\x00\r\x00\n\x00\xe9\x00", "\xfe\xff\x00a\x00\n\x00\xe9"} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadText(path, len(content)); got != "a\né" || err != nil {
			t.Errorf("ReadText of %q returned %q, %v", content, got, err)
		}
		if got, err := ReadText(path, len(content)-1); got != "" || err == nil {
			t.Errorf("over the limit, ReadText of %q returned %q, %v", content, got, err)
		}
	}
}

func TestCheckOutputsDetectsAliasThroughSymlink(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.Mkdir("real", 0o700), os.Symlink("real", "link")); err != nil {
		t.Skip(err)
	}
	if CheckOutputs(nil, "real/a", "link/a") == nil {
		t.Error("two paths to one file were accepted")
	}
	if err := CheckOutputs(nil, "real/a", "link/b", "a", "", ""); err != nil {
		t.Error(err)
	}
}
