package textio

import (
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// The text is read one byte at a time, so that each CRLF is split across two reads.
func FuzzScannerMatchesStringsLines(f *testing.F) {
	const limit = 8
	for _, text := range []string{"", "a", "a\r\n\r\nb\r", " a \r\r\n\nb\n", "1234567\r\n12345678\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = "abc\n" + text // no byte-order mark
		var got, expected []string
		tooLong := false
		for line := range strings.Lines(NormalizeLineEndings(text)) {
			tooLong = len(strings.TrimSuffix(line, "\n")) >= limit
			if tooLong {
				break
			}
			expected = append(expected, strings.TrimSpace(line))
		}
		lines := NewScanner(iotest.OneByteReader(strings.NewReader(text)), limit)
		err := lines.ForEachLine(func([]byte) bool { return false }, func(line []byte) error {
			got = append(got, string(line))
			return nil
		})
		if !slices.Equal(got, expected) || (err != nil) != tooLong || lines.LineNumber != len(expected)+1 {
			t.Errorf("got %q and %v on line %d, expected %q", got, err, lines.LineNumber, expected)
		}
	})
}
