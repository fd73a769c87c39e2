package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rtid/rtid/internal/base/textio"
)

// Files names the output files of a recording. Either path may be empty.
type Files struct {
	Recording, Capture string
	// Force allows existing files to be overwritten.
	Force bool
}

// HasOutput reports whether either path is set.
func (f Files) HasOutput() bool { return f.Recording != "" || f.Capture != "" }

// Check returns an error if the files cannot be written, without modifying them. No output may be one of inputs.
func (f Files) Check(inputs ...string) error {
	return cmp.Or(textio.CheckOutputs(inputs, f.Recording, f.Capture), f.checkPath(f.Recording), f.checkPath(f.Capture))
}

func (f Files) checkPath(path string) error {
	switch info, err := os.Stat(path); {
	case path == "":
	case errors.Is(err, fs.ErrNotExist):
		_, err = os.Stat(filepath.Dir(path))
		return err
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a folder: name a file in it", path)
	case info.Mode().IsRegular() && !f.Force:
		return newExistsError(path)
	}
	return nil
}

func newExistsError(path string) error {
	return fmt.Errorf("%s exists: choose another name, or replace it with --force", path)
}

// createFile returns nil for an empty path. A pipe or a device has no content to overwrite, and does not require Force.
func (f Files) createFile(path string) (*os.File, error) {
	if path == "" {
		return nil, nil
	}
	mode := os.O_EXCL
	if info, err := os.Stat(path); f.Force || err == nil && !info.Mode().IsRegular() {
		mode = os.O_TRUNC
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil, newExistsError(path)
	}
	return file, err
}

// closeFile syncs first, since some file systems report a full disk only then.
func closeFile(file *os.File) (err error) {
	if file == nil {
		return nil
	}
	if info, statErr := file.Stat(); statErr == nil && info.Mode().IsRegular() {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
