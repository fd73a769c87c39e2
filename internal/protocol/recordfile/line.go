package recordfile

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rtid/rtid/timesync"
)

// Line is a record as it is printed.
type Line struct {
	// Time is logical time, and empty without a timestamp.
	Time     json.Number `json:"time,omitempty"`
	Sender   string      `json:"sender"`
	Receiver string      `json:"receiver"`
	Kind     string      `json:"kind"`
	// Class is the interaction's or else the object's.
	Class  string `json:"class"`
	Object string `json:"object,omitempty"`
	// Notes lists the delivery's non-default properties.
	Notes  []string    `json:"notes,omitempty"`
	Tag    Bytes       `json:"tag,omitempty"`
	Socket *Socket     `json:"socket,omitempty"`
	Values []LineValue `json:"values,omitempty"`

	timeText string
}

// LineValue is a parameter or an attribute.
type LineValue struct {
	Name  string `json:"name"`
	Bytes Bytes  `json:"hex"`
}

// Socket is a decoded BaseMsg, which is printed instead of the record's values.
type Socket struct {
	Protocol string `json:"protocol"`
	Type     string `json:"type"`
	From     string `json:"from"`
	To       string `json:"to"`
	// Sent is the message's CurrentTime, in nanoseconds.
	Sent    int64 `json:"sent"`
	Content Bytes `json:"hex"`
}

// Bytes is a payload.
type Bytes []byte

// MarshalText returns b in hexadecimal.
func (b Bytes) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, b), nil }

// String returns b as quoted text if it is printable UTF-8, and in hexadecimal otherwise.
func (b Bytes) String() string {
	if utf8.Valid(b) && !bytes.ContainsFunc(b, func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) }) {
		return strconv.Quote(string(b))
	}
	return "0x" + hex.EncodeToString(b)
}

var (
	protocols = [...]string{"udp", "multicast", "broadcast", "tcp"}
	msgTypes  = [...]string{"data", "connect", "accept", "refuse", "close", "reset", "window"}
)

// Line returns the record in printable form. The result does not alias r.
func (r *Record) Line() *Line {
	l := &Line{Sender: r.Sender, Receiver: r.Receiver, Kind: r.Kind.String(), Object: r.Object.Name, Notes: r.getNotes(), Tag: slices.Clone(r.Tag), timeText: "-"}
	l.Class = strings.TrimPrefix(r.Class, "HLAinteractionRoot.")
	if r.Class == "" {
		l.Class = strings.TrimPrefix(r.Object.Class, "HLAobjectRoot.")
	}
	if r.Has(FromRTI) {
		l.Sender = "the RTI"
	}
	if r.Has(Timed) {
		l.Time, l.timeText = formatTime(r.Time)
	}
	if m, ok := r.BaseMsg(); ok {
		l.Socket = &Socket{protocols[m.CommType], msgTypes[m.MsgType], formatAddress(m.SendSockAddr), formatAddress(m.RecvSockAddr), int64(m.CurrentTime), m.MsgContent}
		return l
	}
	for _, v := range r.Values {
		l.Values = append(l.Values, LineValue{v.Name, slices.Clone(v.Bytes)})
	}
	return l
}

func formatAddress(address netip.AddrPort) string {
	text, _ := address.MarshalText() // empty if there is none
	return string(text)
}

func formatTime(t timesync.Time) (exact json.Number, timeText string) {
	if t.Kind() == timesync.IntegerTime {
		return json.Number(strconv.FormatUint(t.Bits(), 10)), t.Duration().String()
	}
	timeText = strconv.FormatFloat(t.Float64(), 'g', -1, 64)
	return json.Number(timeText), timeText
}

func (r *Record) getNotes() (getNotes []string) {
	if r.Has(Timed) && !r.Has(ArrivedInOrder|Retracted) {
		getNotes = append(getNotes, "receive-order")
	}
	for i, note := range []string{"best-effort", "speculative", "retracted"} {
		if r.Has(BestEffort << i) {
			getNotes = append(getNotes, note)
		}
	}
	return getNotes
}

// String is one line, which is safe for a terminal.
func (l *Line) String() string {
	words := []string{l.timeText, l.Sender + " -> " + l.Receiver, l.Class}
	if l.Object != "" {
		words = append(words, l.Kind+" "+strconv.Quote(l.Object))
	}
	if s := l.Socket; s != nil {
		words = append(words, fmt.Sprintf("%s %s %s > %s %v", s.Protocol, s.Type, s.From, s.To, s.Content))
	}
	words = append(words, l.formatValues(Bytes.String)...)
	if len(l.Tag) > 0 {
		words = append(words, "tag "+l.Tag.String())
	}
	if len(l.Notes) > 0 {
		words = append(words, "("+strings.Join(l.Notes, ", ")+")")
	}
	return EscapeUnprintable(strings.Join(words, "  "))
}

func (l *Line) formatValues(format func(Bytes) string) (words []string) {
	for _, v := range l.Values {
		words = append(words, v.Name+"="+format(v.Bytes))
	}
	return words
}
