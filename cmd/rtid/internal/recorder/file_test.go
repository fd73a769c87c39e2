package recorder_test

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/internal/protocol/recordfile"
	. "github.com/rtid/rtid/test/testutil"
)

// The golden file was written by the first release. Never write it again: add another for each new version.
const goldenPath = "testdata/version-1.rec"

func printRecording(content []byte, write func(io.Writer, iter.Seq[*recordfile.Record]) error) (string, error) {
	r, err := recordfile.NewReader("x.rec", io.NopCloser(bytes.NewReader(content)))
	if err != nil {
		return "", err
	}
	var text strings.Builder
	OK(write(&text, r.Records()))
	return text.String(), r.Err()
}

func TestVersionOneStillOpens(t *testing.T) {
	got, err := printRecording(Must(os.ReadFile(goldenPath)), recordfile.PrintText)
	if expected := string(Must(os.ReadFile("testdata/version-1.txt"))); got != expected || err != nil {
		t.Errorf("got %v and\n%s\nexpected\n%s", err, got, expected)
	}
	r := Must(recordfile.Open(goldenPath))
	defer r.Close()
	var model strings.Builder
	OK(recordfile.PrintModel(&model, r))
	if r.Federation != "harbour" || r.Start.Year() != 2020 || !strings.Contains(model.String(), "(class Boat") {
		t.Errorf("got %+v and\n%s", r.Header, &model)
	}
}

func TestNamesAndPayloadsAreEscaped(t *testing.T) {
	content := Must(os.ReadFile(goldenPath))
	text, lines, table := Must(printRecording(content, recordfile.PrintText)), Must(printRecording(content, recordfile.PrintJSON)), Must(printRecording(content, recordfile.PrintCSV))
	if strings.ContainsFunc(text+lines+table, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
		t.Errorf("unescaped non-printable character in %q", text+lines+table)
	}
	var first struct{ Sender string }
	OK(json.NewDecoder(strings.NewReader(lines)).Decode(&first))
	if first.Sender != pilotName {
		t.Errorf("JSON has the sender %q", first.Sender)
	}
	rows := Must(csv.NewReader(strings.NewReader(table)).ReadAll())
	if len(rows) != 1+strings.Count(text, "\n") || rows[1][1] != `'=cmd|' /C calc'!A0;'@x\u202e` {
		t.Errorf("got %q", rows)
	}
	for _, cell := range slices.Concat(rows...) {
		if strings.IndexAny(cell, "=+-@") == 0 {
			t.Errorf("%q is a formula", cell)
		}
	}
}

func TestTruncatedFileYieldsPrefixAndError(t *testing.T) {
	content := Must(os.ReadFile(goldenPath))
	fullText, longestPrefix := Must(printRecording(content, recordfile.PrintText)), ""
	for size := 1; size < len(content); size += 1 + size/500 {
		got, err := printRecording(content[:size], recordfile.PrintText)
		if !errors.Is(err, recordfile.ErrTruncated) || !strings.HasPrefix(fullText, got) || len(got) < len(longestPrefix) {
			t.Fatalf("truncated at %d: got %v and\n%s", size, err, got)
		}
		longestPrefix = got
	}
	if longestPrefix == "" {
		t.Error("no truncated file yielded a record")
	}
}

func TestCorruptionNeverYieldsWrongRecords(t *testing.T) {
	content := Must(os.ReadFile(goldenPath))
	fullText := Must(printRecording(content, recordfile.PrintText))
	rapid.Check(t, func(t *rapid.T) {
		corrupted := slices.Clone(content)
		corrupted[rapid.IntRange(0, len(content)-1).Draw(t, "place")] ^= rapid.ByteMin(1).Draw(t, "bits")
		if got, err := printRecording(corrupted, recordfile.PrintText); !strings.HasPrefix(fullText, got) || err == nil && got != fullText {
			t.Fatalf("got %v and\n%s", err, got)
		}
	})
}

func encodeEntry(kind byte, body string) string {
	return string(binary.LittleEndian.AppendUint32([]byte{kind}, uint32(len(body)))) + body
}

// buildRecording returns a recording of entries, with a header and valid checksums.
func buildRecording(entries string) []byte {
	var file bytes.Buffer
	w := Must(recordfile.NewCompressor(&file))
	Must(w.Write([]byte(encodeEntry('H', "\x01f\x10HLAinteger64Time\x00") + entries)))
	OK(w.Close())
	return file.Bytes()
}

func TestInvalidFilesReturnSpecificErrors(t *testing.T) {
	valid := buildRecording(encodeEntry('E', ""))
	start := bytes.IndexByte(valid, '\n') + 2
	for expected, content := range map[string][]byte{
		"the file is empty":           nil,
		"not a recording":             []byte("time,sender,receiver,class\n"),
		"has version 2":               slices.Concat(valid[:start-1], []byte{2}, valid[start:]),
		"something follows its end":   slices.Concat(valid, valid),
		"over the limit of 65 MiB":    buildRecording("M\xff\xff\xff\xff"),
		"a name that it does not":     buildRecording(encodeEntry('M', "\x00\x00\x00\x00\x00\x00\x00\x00\x00")),
		"a delivery has no message":   buildRecording(encodeEntry('A', "\x00\x00\x00")),
		"no known type":               buildRecording(encodeEntry('?', "")),
		"damaged after 0 records: s2": slices.Concat(valid[:start+10], []byte("\x00\x0a\x00\x00crc!\xff\xff\xff\xff\x07\x00")), // a block of 2 GiB
	} {
		if _, err := printRecording(content, recordfile.PrintText); err == nil || !strings.Contains(err.Error(), expected) || !strings.HasPrefix(err.Error(), "x.rec: ") {
			t.Errorf("got %v; expected %s", err, expected)
		}
	}
}

func TestArbitraryEntriesAreReadOrRejected(t *testing.T) {
	names := encodeEntry('N', "\x00\x00\x01a") + encodeEntry('N', "\x01\x00\x01b") + encodeEntry('N', "\x02\x00\x01c") + encodeEntry('N', "\x04\x00\x01d")
	rapid.Check(t, func(t *rapid.T) {
		entries := names
		for range rapid.IntRange(1, 4).Draw(t, "count") {
			body := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 0, 0, 0, 1, 2, 3, 0x80, 0xff}), 0, 12).Draw(t, "body")
			entries += encodeEntry(rapid.SampledFrom([]byte("MMAFNOW")).Draw(t, "type"), string(body))
		}
		if _, err := printRecording(buildRecording(entries+encodeEntry('E', "")), recordfile.PrintCSV); err != nil && !strings.Contains(err.Error(), "is damaged") {
			t.Fatal(err)
		}
	})
}
