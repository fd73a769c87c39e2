package recordfile

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// PrintText writes a line for each record.
func PrintText(w io.Writer, records iter.Seq[*Record]) error {
	return printLines(w, records, (*Line).String)
}

// PrintJSON writes a JSON object on a line for each record.
func PrintJSON(w io.Writer, records iter.Seq[*Record]) error {
	return printLines(w, records, func(l *Line) string { return FormatJSON(l) })
}

// FormatJSON encodes a [Line], or a value that contains lines, with unprintable characters escaped.
func FormatJSON(value any) string {
	text, _ := json.Marshal(value) // these types always encode
	return EscapeUnprintable(string(text))
}

func printLines(w io.Writer, records iter.Seq[*Record], format func(*Line) string) error {
	out := bufio.NewWriter(w)
	for r := range records {
		if _, err := fmt.Fprintln(out, format(r.Line())); err != nil {
			return err
		}
	}
	return out.Flush()
}

var columns = strings.Fields("time sender receiver kind class object notes tag protocol type from to content values")

// PrintCSV writes a header, and a row for each record.
func PrintCSV(w io.Writer, records iter.Seq[*Record]) error {
	out := csv.NewWriter(w)
	err := out.Write(columns)
	for r := range records {
		if err = cmp.Or(err, out.Write(r.Line().formatRow())); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func (l *Line) formatRow() []string {
	s := cmp.Or(l.Socket, &Socket{})
	row := []string{
		string(l.Time), l.Sender, l.Receiver, l.Kind, l.Class, l.Object, strings.Join(l.Notes, " "), formatHexCell(l.Tag),
		s.Protocol, s.Type, s.From, s.To, formatHexCell(s.Content), strings.Join(l.formatValues(formatHexCell), " "),
	}
	for i, text := range row {
		row[i] = escapeCell(text)
	}
	return row
}

// formatHexCell adds the prefix 0x, because a spreadsheet would parse 1e10 as a number.
func formatHexCell(b Bytes) string {
	if len(b) == 0 {
		return ""
	}
	return "0x" + hex.EncodeToString(b)
}

// formulaPattern matches where a spreadsheet could parse the start of a formula, including one that splits cells at semicolons.
var formulaPattern = regexp.MustCompile(`(^|;)([\s"]*[=+\-@＝＋－＠])`)

func escapeCell(text string) string {
	text = EscapeUnprintable(text)
	if !strings.ContainsAny(text, "=+-@＝＋－＠") {
		return text
	}
	return formulaPattern.ReplaceAllString(text, "$1'$2")
}

// EscapeUnprintable replaces each unprintable character with \uXXXX, which is safe for a terminal and keeps JSON valid.
func EscapeUnprintable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

// PrintModel writes the modules of the object model, each after a line with its name.
func PrintModel(w io.Writer, r *Reader) error {
	for r.Next() { // a federate may have added a module at any time
	}
	out := bufio.NewWriter(w)
	for _, module := range r.Modules {
		fmt.Fprintf(out, "==> %s <==\n", EscapeUnprintable(module.Name))
		for line := range strings.Lines(module.Text) {
			fmt.Fprintln(out, EscapeUnprintable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")))
		}
	}
	return out.Flush()
}
