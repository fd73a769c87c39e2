package blobstore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"
)

const (
	tempFileSuffix = ".save-part"
	// staleTempFileAge is the age at which a temporary file must be from a crash, and not from another daemon on the same directory.
	staleTempFileAge = time.Hour
)

type directoryStore struct {
	limits Limits
	path   string
	mu     sync.Mutex // one writer at a time, so that the limits hold
}

func (f *directoryStore) Put(name string, content []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := MakeDirectory(f.path); err != nil {
		return err
	}
	if err := f.checkCapacity(name, int64(len(content))); err != nil {
		return err
	}
	tempFile, err := os.CreateTemp(f.path, "*"+tempFileSuffix)
	if err != nil {
		return err
	}
	if err = writeAndClose(tempFile, content); err == nil {
		err = os.Rename(tempFile.Name(), filepath.Join(f.path, name))
	}
	if err != nil {
		return errors.Join(err, os.Remove(tempFile.Name()))
	}
	return syncDirectory(f.path)
}

// MakeDirectory durably creates a private directory and its parents, unless they exist.
func MakeDirectory(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder", path)
	}
	parent := filepath.Dir(filepath.Clean(path))
	if !errors.Is(err, fs.ErrNotExist) || parent == filepath.Clean(path) {
		return err
	}
	if err := MakeDirectory(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDirectory(parent)
}

// checkCapacity also removes stale temporary files.
func (f *directoryStore) checkCapacity(name string, size int64) error {
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return err
	}
	used := usage{1, size}
	for _, entry := range entries {
		switch info, err := entry.Info(); {
		case err != nil || entry.Name() == name:
		case strings.HasSuffix(entry.Name(), saveSuffix):
			used = usage{used.saveCount + 1, used.bytes + info.Size()}
		case strings.HasSuffix(entry.Name(), tempFileSuffix) && time.Since(info.ModTime()) > staleTempFileAge:
			_ = os.Remove(filepath.Join(f.path, entry.Name())) // the next save tries again
		}
	}
	return used.checkLimits(f.limits.Saves, f.limits.DirectoryBytes)
}

func writeAndClose(file *os.File, content []byte) error {
	_, err := file.Write(content)
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// syncDirectory makes new entries durable. Windows cannot sync a directory.
func syncDirectory(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (f *directoryStore) Get(name string) ([]byte, error) {
	path := filepath.Join(f.path, name)
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, ErrMissing
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > f.limits.SaveBytes:
		return nil, fmt.Errorf("%s is not a file of at most %d MiB", path, f.limits.SaveBytes>>20)
	}
	return os.ReadFile(path)
}
