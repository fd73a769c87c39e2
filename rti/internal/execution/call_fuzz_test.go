package execution_test

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/timesync"
)

// For any call of one federate, the execution stays consistent and the other federates can decode their events.
func FuzzCall(f *testing.F) {
	seeds := newFixture(f, timesync.IntegerTime)
	seeds.joinFederates("1", "A")
	for _, line := range []string{"send Note x #t @3", "send Chat y", "nmr 5", "retract 1", "register S A", "lookahead 0", "unsubscribe Note", "resign",
		"register_object Craft", "update_with_time HLAobject1 Place=1,Wake=2 @3", "delete_object HLAobject1", "request_class_update Craft Place"} {
		words := strings.Fields(line)
		encoded, _ := proto.Marshal(seeds.buildCall(seeds.federatesByName["A"], words[0], words[1:]))
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, call []byte) {
		fx := newFixture(t, timesync.IntegerTime)
		fx.joinFederates("1", "A", "B")
		fx.runCommand("A publish_attributes Craft Place,Wake")
		fx.runCommand("B subscribe_attributes Craft Place,Wake")
		fx.runCommand("A register_object Craft")
		fx.runCommand("B digest")
		fx.runCommand("B tar 9")
		_ = fx.x.Call(fx.federatesByName["A"], call)
		fx.x.Resign(fx.federatesByName["A"])
		if got := fx.takeEvents(fx.federatesByName["B"]); got[len(got)-1] != "B granted 9" {
			t.Errorf("B got %q", got)
		}
	})
}
