// Package textio reads user-supplied files, which may be huge or unbounded, within a size limit.
package textio

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadPrefix returns the first count bytes of a file, or the whole file if it is shorter.
func ReadPrefix(path string, count int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(count)))
}

// ReadFile returns the content of a file, or an error if it exceeds limit bytes.
func ReadFile(path string, limit int) ([]byte, error) {
	content, err := ReadPrefix(path, limit+1)
	if len(content) > limit {
		return nil, fmt.Errorf("%s is over the limit of %s", path, FormatSize(limit))
	}
	return content, err
}

// ReadText is [ReadFile], then [NewBOMDecoder] and [NormalizeLineEndings].
func ReadText(path string, limit int) (string, error) {
	content, err := ReadFile(path, limit)
	if err == nil {
		content, err = io.ReadAll(NewBOMDecoder(bytes.NewReader(content)))
	}
	return NormalizeLineEndings(string(content)), err
}

// NewBOMDecoder converts r to UTF-8 according to its byte-order mark, if it has one.
func NewBOMDecoder(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder()))
}

var lineEndingReplacer = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// NormalizeLineEndings replaces CRLF and CR with LF.
func NormalizeLineEndings(text string) string { return lineEndingReplacer.Replace(text) }

// FormatSize formats a byte count in KiB or MiB, rounded down.
func FormatSize(bytes int) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return fmt.Sprintf("%d MiB", bytes>>20)
}
