package textio

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
)

// maxSkippedBytes bounds consecutive skipped lines, so that scanning unbounded input terminates.
const maxSkippedBytes = 4 << 20

// Scanner reads text of any length that may have a byte-order mark, and LF, CRLF or CR.
type Scanner struct {
	// MaxBytes bounds a line, and may change between lines.
	MaxBytes int
	// LineNumber is the number of the current line, or of the line that could not be read.
	LineNumber int

	scanner       *bufio.Scanner
	searchedBytes int // prefix of the next line that is known to contain no line ending
	skippedBytes  int
}

// NewScanner starts before the first line.
func NewScanner(r io.Reader, maxBytes int) *Scanner {
	s := &Scanner{MaxBytes: maxBytes, scanner: bufio.NewScanner(NewBOMDecoder(r))}
	s.scanner.Buffer(nil, math.MaxInt) // split has the limit
	s.scanner.Split(s.split)
	return s
}

// ForEachLine calls visit with each trimmed line for which shouldSkip is false, until the first error.
func (s *Scanner) ForEachLine(shouldSkip func(line []byte) bool, visit func(line []byte) error) error {
	for s.LineNumber = 1; s.scanner.Scan(); s.LineNumber++ {
		line := bytes.TrimSpace(s.scanner.Bytes())
		if !shouldSkip(line) {
			if err := visit(line); err != nil {
				return err
			}
			s.skippedBytes = 0
			continue
		}
		s.skippedBytes += len(s.scanner.Bytes()) + 1
		if s.skippedBytes > maxSkippedBytes {
			return fmt.Errorf("blank lines and comments in a row are over the limit of %s", FormatSize(maxSkippedBytes))
		}
	}
	return s.scanner.Err()
}

func (s *Scanner) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := len(data)
	if i := bytes.IndexAny(data[s.searchedBytes:], "\r\n"); i >= 0 {
		end = s.searchedBytes + i
	}
	switch rest := data[end:]; {
	case end >= s.MaxBytes:
		return 0, nil, fmt.Errorf("the line reaches the limit of %s", FormatSize(s.MaxBytes))
	case len(data) == 0 || !atEOF && (len(rest) == 0 || string(rest) == "\r"):
		s.searchedBytes = end
		return 0, nil, nil
	case bytes.HasPrefix(rest, []byte("\r\n")):
		advance = 2
	default:
		advance = min(1, len(rest))
	}
	s.searchedBytes = 0
	return end + advance, data[:end], nil
}
