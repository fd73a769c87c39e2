package replay

import (
	"errors"
	"fmt"
	"os"

	"github.com/klauspost/compress/s2"

	"github.com/rtid/rtid/internal/protocol/recordfile"
)

// pageBytes is how many bytes of a federate's messages are buffered before they are written to the file.
const pageBytes = 64 << 10

// pageStore holds the messages of all federates in a temporary file, which is created when the first page is full.
type pageStore struct {
	packer
	retracted recordfile.Serials
	pageBytes int

	file       *os.File
	size       int64
	compressed []byte
}

// extent is a page's offset and size in the file.
type extent struct {
	offset int64
	size   int
}

func newPageStore(pageBytes int) *pageStore {
	return &pageStore{packer: packer{nameIndexes: map[string]uint64{}}, retracted: recordfile.Serials{}, pageBytes: pageBytes}
}

func (s *pageStore) writePage(page []byte) (extent, error) {
	s.compressed = s2.Encode(s.compressed[:cap(s.compressed)], page) //nolint:staticcheck // recordings need S2 anyway
	e, err := extent{s.size, len(s.compressed)}, s.createFile()
	if err == nil {
		_, err = s.file.Write(s.compressed)
	}
	if err != nil {
		return e, fmt.Errorf("a replay needs room for its messages in the temporary folder: %w", err)
	}
	s.size += int64(e.size)
	return e, nil
}

// createFile unlinks the file immediately where the system allows, so that no file remains however this process ends.
func (s *pageStore) createFile() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "rtid-replay-"); err == nil {
			_ = os.Remove(s.file.Name())
		}
	}
	return err
}

func (s *pageStore) readPage(e extent) ([]byte, error) {
	compressed := make([]byte, e.size)
	if _, err := s.file.ReadAt(compressed, e.offset); err != nil {
		return nil, err
	}
	return s2.Decode(nil, compressed)
}

func (s *pageStore) close() {
	if s.file != nil {
		_ = errors.Join(s.file.Close(), os.Remove(s.file.Name())) // the content is no longer needed
	}
}
