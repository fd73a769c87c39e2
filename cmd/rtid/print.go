package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/rtid/rtid/cmd/rtid/internal/pcap"
	"github.com/rtid/rtid/internal/protocol/recordfile"
)

type records = iter.Seq[*recordfile.Record]

// recordFilter matches the records that agree with all of its non-empty fields.
type recordFilter struct{ from, to, class string }

func newPrintCommand() *cobra.Command {
	var format string
	var filter recordFilter
	cmd := &cobra.Command{
		Use:   "print FILE",
		Short: "Print a recording as text, JSON lines, CSV or a packet capture",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if isJSONRequested(cmd) {
				return errors.New("a recording is too long for one JSON object: use --format jsonl")
			}
			return printRecording(cmd, args[0], format, filter)
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", "text, jsonl, csv, pcap, or model for the object model's modules")
	cmd.Flags().StringVar(&filter.from, "from", "", "only what this `member` sent, or this address")
	cmd.Flags().StringVar(&filter.to, "to", "", "only what this `member` got, or this address")
	cmd.Flags().StringVar(&filter.class, "class", "", "only this `class` and its subclasses")
	return cmd
}

func printRecording(cmd *cobra.Command, path, format string, filter recordFilter) error {
	var reader *recordfile.Reader
	write := map[string]func(io.Writer, records) error{
		"text": recordfile.PrintText, "jsonl": recordfile.PrintJSON, "csv": recordfile.PrintCSV,
		"pcap":  func(w io.Writer, all records) error { return pcap.Write(w, reader.Start, all) },
		"model": func(w io.Writer, _ records) error { return recordfile.PrintModel(w, reader) },
	}[format]
	if write == nil {
		return fmt.Errorf("--format is text, jsonl, csv, pcap or model, not %q", format)
	} else if format == "pcap" && term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("a capture is binary: send it to a file or a pipe")
	}
	reader, err := recordfile.Open(path)
	if err != nil {
		return err
	}
	defer reader.Close()
	err = write(cmd.OutOrStdout(), func(yield func(*recordfile.Record) bool) {
		for r := range reader.Records() {
			if cmd.Context().Err() != nil || filter.matches(r) && !yield(r) {
				return
			}
		}
	})
	return cmp.Or(err, cmd.Context().Err(), recordfile.IgnoreTruncation(reader.Err(), newErrorPrinter(cmd)))
}

func (s recordFilter) matches(r *recordfile.Record) bool {
	if s == (recordFilter{}) {
		return true
	}
	l := r.Line()
	socket := cmp.Or(l.Socket, &recordfile.Socket{})
	return matchesEndpoint(s.from, l.Sender, socket.From) && matchesEndpoint(s.to, l.Receiver, socket.To) &&
		(s.class == "" || strings.Contains("."+cmp.Or(r.Class, r.Object.Class)+".", "."+s.class+"."))
}

func matchesEndpoint(requested, federateName, address string) bool {
	return requested == "" || requested == federateName || strings.HasPrefix(address+":", requested+":")
}
