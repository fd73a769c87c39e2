package recorder_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/gopacket/gopacket/pcapgo"
	"github.com/klauspost/compress/s2"

	"github.com/rtid/rtid/cmd/rtid/internal/pcap"
	"github.com/rtid/rtid/internal/protocol/recordfile"
	. "github.com/rtid/rtid/test/testutil"
)

// readGoldenEntries leaves out the header, the modules and the management model, which would draw most mutations.
func readGoldenEntries() (entries []byte) {
	_, stream, _ := bytes.Cut(Must(os.ReadFile(goldenPath)), []byte("\n\x01"))
	for rest := Must(io.ReadAll(s2.NewReader(bytes.NewReader(stream)))); len(rest) > 0; {
		size := 5 + int(rest[1]) + int(rest[2])<<8 + int(rest[3])<<16
		management := rest[0] == 'N' && bytes.Contains(rest[:size], []byte("HLA")) && !bytes.Contains(rest[:size], []byte("Root")) || bytes.Contains(rest[:size], []byte("HLAmanager"))
		if rest[0] != 'H' && rest[0] != 'F' && !management {
			entries = append(entries, rest[:size]...)
		}
		rest = rest[size:]
	}
	return entries
}

func FuzzEntriesPrintConsistentlyOrAreRejected(f *testing.F) {
	if _, err := printRecording(buildRecording(string(readGoldenEntries())), recordfile.PrintText); err != nil {
		f.Fatal(err)
	}
	f.Add(readGoldenEntries())
	f.Fuzz(func(t *testing.T, entries []byte) {
		file := buildRecording(string(entries))
		text, err := printRecording(file, recordfile.PrintText)
		if err != nil && !errors.Is(err, recordfile.ErrTruncated) && !strings.Contains(err.Error(), "is damaged") {
			t.Fatal(err)
		}
		lines, _ := printRecording(file, recordfile.PrintJSON)
		table, _ := printRecording(file, recordfile.PrintCSV)
		if strings.ContainsFunc(text+lines+table, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("unescaped non-printable character in %q", text+lines+table)
		}
		rows, count := Must(csv.NewReader(strings.NewReader(table)).ReadAll()), strings.Count(text, "\n")
		objects := slices.DeleteFunc(strings.Split(lines, "\n"), func(line string) bool { return !json.Valid([]byte(line)) })
		if len(rows) != 1+count || len(objects) != count {
			t.Errorf("%d lines, but %d rows and %d objects", count, len(rows)-1, len(objects))
		}
		if half, _ := printRecording(buildRecording(string(entries[:len(entries)/2])), recordfile.PrintText); !strings.HasPrefix(text, half) {
			t.Errorf("the first half of the entries prints\n%s\nand all entries print\n%s", half, text)
		}
		checkCapture(t, file)
	})
}

func checkCapture(t *testing.T, file []byte) {
	packets, _ := printRecording(file, func(w io.Writer, records iter.Seq[*recordfile.Record]) error {
		return pcap.Write(w, time.Unix(0, 0), records)
	})
	reader, err := pcapgo.NewNgReader(strings.NewReader(packets), pcapgo.DefaultNgReaderOptions)
	for err == nil {
		_, _, err = reader.ReadPacketData()
	}
	if !errors.Is(err, io.EOF) {
		t.Errorf("the capture is unreadable: %v", err)
	}
}
