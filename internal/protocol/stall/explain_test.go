package stall

import (
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/prototext"
	"pgregory.net/rapid"

	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	"github.com/rtid/rtid/timesync"
)

func TestExplainFormatsDiagnosis(t *testing.T) {
	const waiter = `waits_for: "z" cause: CAUSE_TIME}`
	for expected, c := range map[string]struct {
		federation string
		stalled    bool
	}{
		"no federate has joined":            {},
		"nobody waits for another federate": {federation: `federates {name: "a"}`},
		`"a", "b", "c", "d" and 1 more wait for "z", which is at 3s with lookahead 1s and has not asked to advance for 1m5s; its connection is down`: {
			`federates [{name: "a" ` + waiter + `, {name: "b" ` + waiter + `, {name: "c" ` + waiter + `, {name: "d" ` + waiter + `, {name: "e" ` + waiter +
				`, {name: "z" time {text: "3s"} lookahead {text: "1s"} still_seconds: 65.5}]`, true,
		},
		`"a" waits for "z", which has not done its part of a save or restore for 7s; its connection is alive`: {
			`federates [{name: "a" waits_for: "z" cause: CAUSE_SAVE}, {name: "z" connected: true}]`, true,
		},
		`"b" is at 2s and has not asked to advance for under 1s; its connection is alive`: {
			federation: `federates [{name: "a" requested {} ` + waiter + `, {name: "b" constrained: true connected: true time {text: "2s"}}, {name: "z" type: "launcher" regulating: true}]`,
		},
		`"a" waits for another federate to regulate, because the nonRegulatedGrant switch is off, which is the default in a 1516-2025 model; to advance without a regulator, add <nonRegulatedGrant isEnabled="true"/> to the model's <switches>`: {
			`federates {name: "a" cause: CAUSE_TIME}`, true,
		},
		`"a" has not achieved the point "S" for 7s; its connection is alive`: {federation: `federates {name: "a" unachieved_points: "S" connected: true}`},
	} {
		var f adminpb.Federation
		if err := prototext.Unmarshal([]byte(c.federation), &f); err != nil {
			t.Fatal(err)
		}
		Explain(&f, 7)
		if f.Why.Sentence != expected || f.Why.Stalled != c.stalled {
			t.Errorf("got      %v\nexpected %s", f.Why, expected)
		}
	}
}

func TestTimeFormatParseRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, expected := range []timesync.Time{
			timesync.Time(rapid.Int64Range(0, 1<<62).Draw(t, "integer")),
			timesync.Time(time.Duration(rapid.IntRange(0, 1000).Draw(t, "seconds")) * time.Second),
			timesync.Float(rapid.Float64Range(0, 1e300).Draw(t, "float")),
		} {
			if got, err := ParseTime(FormatTime(expected).Text, expected.Kind()); got != expected {
				t.Fatalf("%v is formatted as %s, and parsed as %v, %v", expected, FormatTime(expected).Text, got, err)
			}
		}
	})
}
