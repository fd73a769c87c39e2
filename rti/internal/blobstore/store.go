// Package blobstore keeps saved federations, in a directory or in memory.
package blobstore

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
)

// Store is safe for concurrent use.
type Store interface {
	// Put atomically replaces the save of that name. On failure, the previous save is kept.
	Put(name string, content []byte) error
	// Get fails with [ErrMissing] if there is no save of that name.
	Get(name string) ([]byte, error)
}

// ErrMissing means that nothing was saved under a name.
var ErrMissing = errors.New("there is no such save")

// Limits bound a store.
type Limits struct {
	Saves                                  int
	SaveBytes, DirectoryBytes, MemoryBytes int64
}

// New returns the store in a directory, or one in memory if the path is empty.
func New(path string, limits Limits) Store {
	if path == "" {
		return &memoryStore{limits: limits, saves: map[string][]byte{}}
	}
	return &directoryStore{limits: limits, path: path}
}

const saveSuffix = ".save"

// Name returns the file name of a save. The name is a hash, so that no client-chosen text becomes part of a path.
func Name(federation, label string) string {
	return fmt.Sprintf("%x%s", sha256.Sum256([]byte(federation+"\n"+label)), saveSuffix)
}

// usage is what a store would hold with a new save.
type usage struct {
	saveCount int
	bytes     int64
}

func (u usage) checkLimits(maxSaves int, maxBytes int64) error {
	if u.saveCount > maxSaves || u.bytes > maxBytes {
		return fmt.Errorf("the RTI keeps at most %d saves of %d MiB in all: remove some, or use a label again", maxSaves, maxBytes>>20)
	}
	return nil
}

type memoryStore struct {
	limits Limits
	mu     sync.Mutex
	saves  map[string][]byte
}

func (m *memoryStore) Put(name string, content []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	used := usage{1, int64(len(content))}
	for other, stored := range m.saves {
		if other != name {
			used = usage{used.saveCount + 1, used.bytes + int64(len(stored))}
		}
	}
	err := used.checkLimits(m.limits.Saves, m.limits.MemoryBytes)
	if err == nil {
		m.saves[name] = content
	}
	return err
}

func (m *memoryStore) Get(name string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if content, stored := m.saves[name]; stored {
		return content, nil
	}
	return nil, ErrMissing
}
