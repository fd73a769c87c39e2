package recordfile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"
)

// ErrTruncated reports a recording without an end entry, as after a crash. The records read before the error are valid.
var ErrTruncated = errors.New("the recording is cut off")

// Reader reads a recording once, in bounded memory.
type Reader struct {
	decoder
	name        string
	source      trackingReader
	entries     *bufio.Reader
	bodies      [2][]byte // the last message entry, which the record aliases, and the current entry
	recordCount uint64
	err         error
}

// trackingReader records the last read error, because the decompressor reports any such error as corruption.
type trackingReader struct {
	io.ReadCloser
	err error
}

func (s *trackingReader) Read(b []byte) (n int, err error) {
	n, s.err = s.ReadCloser.Read(b)
	return n, s.err
}

// Open opens a file.
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r, err := NewReader(path, file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return r, nil
}

// NewReader reads the header. The name only labels errors.
func NewReader(name string, input io.ReadCloser) (*Reader, error) {
	r := &Reader{name: name, source: trackingReader{ReadCloser: input}}
	if err := r.checkVersion(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r.entries = bufio.NewReaderSize(s2.NewReader(&r.source, s2.ReaderMaxBlockSize(blockBytes)), blockBytes)
	entry, body, err := r.readEntry()
	if err == nil {
		err = r.decodeHeader(entry, body)
	}
	if err != nil {
		return nil, r.wrapError(err)
	}
	return r, nil
}

func (r *Reader) checkVersion() error {
	var start [len(magic) + 1]byte
	n, err := io.ReadFull(&r.source, start[:])
	switch {
	case err != nil && !errors.Is(r.source.err, io.EOF):
		return err
	case n == 0:
		return errors.New("the file is empty")
	case !strings.HasPrefix(magic, string(start[:min(n, len(magic))])):
		return errors.New("not a recording of rtid")
	case err != nil:
		return fmt.Errorf("%w in its header", ErrTruncated)
	case start[len(magic)] != version:
		return fmt.Errorf("the recording has version %d, and this rtid reads up to version %d: use a newer one", start[len(magic)], version)
	}
	return nil
}

// Close closes the input.
func (r *Reader) Close() { _ = r.source.Close() } // nothing was written to it

// Err returns the error that stopped Records early, or nil.
func (r *Reader) Err() error { return r.err }

// Records yields the deliveries in the order in which they were made. Each is valid until the next.
func (r *Reader) Records() iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		for r.Next() && yield(&r.record) {
		}
	}
}

// Next reports whether it has read another record.
func (r *Reader) Next() bool {
	for r.err == nil && !r.ended {
		entry, body, err := r.readEntry()
		if err == nil {
			err = r.decodeEntry(entry, body)
		}
		if err == nil && r.ended {
			err = r.checkEnd()
		}
		if err != nil {
			r.err = r.wrapError(err)
		} else if entry == messageEntry || entry == repeatEntry {
			r.recordCount++
			return true
		}
	}
	return false
}

func (r *Reader) checkEnd() error {
	if _, err := r.entries.ReadByte(); !errors.Is(err, io.EOF) {
		return corruptionError("something follows its end")
	}
	return nil
}

func (r *Reader) readEntry() (entry byte, body []byte, err error) {
	header, err := r.entries.Peek(entryHeaderBytes)
	if err != nil {
		return 0, nil, err
	}
	entry, size := header[0], binary.LittleEndian.Uint32(header[1:])
	if size > maxEntryBytes {
		return 0, nil, corruptionError("an entry is over the limit of 65 MiB")
	}
	body, err = r.readInto(r.bodies[1][:0], entryHeaderBytes+int(size))
	r.bodies[1] = body
	if entry == messageEntry {
		r.bodies[0], r.bodies[1] = body, r.bodies[0]
	}
	return entry, body[entryHeaderBytes:], err
}

// readInto grows b as data arrives, so that a corrupt length alone cannot cause a large allocation.
func (r *Reader) readInto(b []byte, size int) (_ []byte, err error) {
	for len(b) < size && err == nil {
		from, to := len(b), min(size, max(cap(b), 4*len(b), blockBytes))
		b = slices.Grow(b, to-from)[:to]
		_, err = io.ReadFull(r.entries, b[from:])
	}
	return b, err
}

func (r *Reader) wrapError(err error) error {
	_, isCorrupt := errors.AsType[corruptionError](err)
	switch {
	case isCorrupt || r.source.err == nil:
		return fmt.Errorf("%s: the recording is damaged after %d records: %w", r.name, r.recordCount, err)
	case errors.Is(r.source.err, io.EOF):
		return fmt.Errorf("%s: %w after %d whole records", r.name, ErrTruncated, r.recordCount)
	}
	return fmt.Errorf("%s: %w", r.name, r.source.err)
}

// IgnoreTruncation passes [ErrTruncated] to warn and returns nil. It returns any other error unchanged.
func IgnoreTruncation(err error, warn func(error)) error {
	if errors.Is(err, ErrTruncated) {
		warn(err)
		return nil
	}
	return err
}
