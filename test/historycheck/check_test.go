package historycheck

import (
	"errors"
	"reflect"
	"strings"
	"testing"
)

const logPrefix = `subscribe "c" 0 0 ""
regulate "" 0 1 ""
regulating "" 0 0 ""
constrain "" 0 0 ""
constrained "" 0 0 ""
achieve "go" 0 0 ""
synced "go" 0 0 ""
`

// validHistory is a history that violates no guarantee.
var validHistory = map[string]string{
	"a": logPrefix + `send "c" 1 5 "ordered"
send "c" 2 0 "unordered"
send "c" 3 0 "unordered"
send "c" 4 9 "ordered"
request "" 0 6 "advance"
grant "" 0 6 ""
retract "" 4 0 ""
retracted "" 4 0 ""
idle "" 0 0 ""
`,
	"b": logPrefix + `unsubscribe "c" 0 0 ""
send "c" 1 5 "ordered"
confirmed "" 0 0 ""
`,
	"r": logPrefix + `request "" 0 8 "next"
receive "a" 2 0 "unordered"
receive "a" 3 0 "unordered"
receive "a" 1 5 "ordered"
receive "b" 1 5 "ordered"
grant "" 0 5 ""
request "" 0 6 "flush"
receive "a" 4 9 "ordered"
grant "" 0 6 ""
retraction "a" 4 0 ""
request "" 0 7 "advance"
idle "" 0 0 ""
`,
}

// editHistory returns the valid history with one substring of one log replaced.
func editHistory(t *testing.T, federateName, old, replacement string) (logs []Log) {
	t.Helper()
	for name, text := range validHistory {
		if name == "a" {
			text = strings.Replace(text, "grant", "receive \"b\" 1 5 \"ordered\"\ngrant", 1)
		}
		if name == federateName {
			if !strings.Contains(text, old) {
				t.Fatalf("the log of %s has no %q", name, old)
			}
			text = strings.Replace(text, old, replacement, 1)
		}
		log, err := Parse(name, text)
		if err != nil {
			t.Fatal(err)
		}
		logs = append(logs, log)
	}
	return logs
}

func TestEachViolationIsDetected(t *testing.T) {
	const first, second, tieA, tieB = "receive \"a\" 2 0 \"unordered\"\n", "receive \"a\" 3 0 \"unordered\"\n", "receive \"a\" 1 5 \"ordered\"\n", "receive \"b\" 1 5 \"ordered\"\n"
	for name, c := range map[string]struct {
		federateName, old, replacement string
		expected                       error
	}{
		"valid":               {},
		"twice":               {"r", first, first + first, ErrIntegrity},
		"overtaken":           {"r", first + second, second + first, ErrIntegrity},
		"gap":                 {"r", first, "", ErrIntegrity},
		"last one missing":    {"r", second, "", ErrIntegrity},
		"ordered missing":     {"r", tieB, "", ErrIntegrity},
		"invented":            {"r", `"a" 3`, `"a" 7`, ErrIntegrity},
		"never subscribed":    {"r", "subscribe \"c\" 0 0 \"\"\n", "", ErrIntegrity},
		"other time":          {"a", `4 9`, `4 10`, ErrIntegrity},
		"retraction missing":  {"r", "retraction \"a\" 4 0 \"\"\n", "", ErrIntegrity},
		"spurious retraction": {"a", "retracted", "kept", ErrIntegrity},
		"tie":                 {"r", tieA + tieB, tieB + tieA, ErrRepeatable},
		"in the past":         {"r", tieB + "grant \"\" 0 5 \"\"\nrequest \"\" 0 6 \"flush\"\n", "grant \"\" 0 5 \"\"\nrequest \"\" 0 6 \"flush\"\n" + tieB, ErrCausal},
		"order dropped":       {"r", `"b" 1 5 "ordered"`, `"b" 1 5 "unordered"`, ErrCausal},
		"past the message":    {"r", `grant "" 0 5`, `grant "" 0 8`, ErrGrant},
		"grant when lost":     {"r", "grant", "lost \"\" 0 0 \"\"\ngrant", ErrGrant},
		"grant withheld":      {"r", `7 "advance"`, `7 "advance-available"`, ErrLiveness},
		"deadlock":            {"a", "idle", "request \"\" 0 6 \"next\"\nidle", ErrLiveness},
	} {
		if err := Check(editHistory(t, c.federateName, c.old, c.replacement)); !errors.Is(err, c.expected) {
			t.Errorf("%s: got %v, expected %v", name, err, c.expected)
		}
	}
}

func TestTruncatedReceiverLogIsValid(t *testing.T) {
	for length := range len(validHistory["r"]) {
		if err := Check(editHistory(t, "r", validHistory["r"], validHistory["r"][:length])); err != nil {
			t.Fatalf("cut after %d bytes: %v", length, err)
		}
	}
}

func TestReceiptProvesOnlyItsSubscription(t *testing.T) {
	receiver := Log{"r", []Entry{
		{Kind: Subscribe, Name: "class"}, {Kind: Subscribe, Name: "object"},
		{Receive, "s", 1, 0, Unordered}, {Receive, "s", 3, 0, Unordered},
	}}
	for channel, expected := range map[string]error{"class": nil, "object": ErrIntegrity} {
		sender := Log{"s", []Entry{{Send, "object", 1, 0, Unordered}, {Send, channel, 2, 0, Unordered}, {Send, "object", 3, 0, Unordered}}}
		if err := Check([]Log{receiver, sender}); !errors.Is(err, expected) {
			t.Errorf("a gap on %q: got %v, expected %v", channel, err, expected)
		}
	}
}

func TestEntriesRoundTrip(t *testing.T) {
	expected := []Entry{{Receive, "a \"b\"\n", 7, 9, Ordered}, {Kind: Idle}}
	log, err := Parse("x", expected[0].String()+"\n"+expected[1].String()+"\ngra")
	if err != nil || !reflect.DeepEqual(log.Entries, expected) {
		t.Errorf("got %v, %v", log.Entries, err)
	}
	if _, err := Parse("x", "grant 5\n"); err == nil {
		t.Error("a bad line was accepted")
	}
}

func TestDigestCoversOnlyOrderedMessages(t *testing.T) {
	expected := Digest(editHistory(t, "", "", ""))
	if Digest(editHistory(t, "r", `"a" 3 0`, `"a" 8 0`)) != expected || Digest(editHistory(t, "r", `"a" 1 5`, `"a" 8 5`)) == expected {
		t.Error("the digest must change with ordered messages, and only with them")
	}
}
