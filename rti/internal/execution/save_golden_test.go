package execution_test

import (
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"pgregory.net/rapid"

	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/rti/internal/execution"
	"github.com/rtid/rtid/timesync"
)

// v1.save and v2.save stand for users' files, so they are never written again. A new version gets a file of its own.
// Both were saved after v1-history.txt, and v1-sequel.txt is the continuation of that run.

func readGoldenFile(t fatalReporter, name string) []byte {
	content, err := os.ReadFile("testdata/saves/" + name)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return content
}

func readGoldenLines(t fatalReporter, name string) []string {
	return strings.Split(strings.TrimSpace(string(readGoldenFile(t, name))), "\n")
}

func newFixtureAfterHistory(t fatalReporter) *fixture {
	fx := newFixture(t, timesync.IntegerTime)
	fx.joinFederates("1", "A", "B")
	fx.joinFederates("-", "U")
	for _, line := range readGoldenLines(t, "v1-history.txt") {
		fx.runCommand(line)
	}
	return fx
}

func newFixtureWithSave(t fatalReporter, content []byte) *fixture {
	fx := newFixture(t, timesync.IntegerTime)
	fx.saves["v1"], fx.objectNames[1] = content, "ada"
	return fx.newRestartedFixture("A", "B", "U")
}

func TestSaveOfEachVersionContinuesLikeOriginalRun(t *testing.T) {
	runTranscript(t, newFixtureAfterHistory(t), readGoldenLines(t, "v1-sequel.txt"))
	for _, name := range []string{"v1.save", "v2.save"} {
		fx := newFixtureWithSave(t, readGoldenFile(t, name))
		fx.restoreFederation("v1", "A", "B", "U", "G")
		runTranscript(t, fx, readGoldenLines(t, "v1-sequel.txt"))
	}
}

func TestRestoreAddsModulesUnlessConflicting(t *testing.T) {
	for order, expected := range map[string]string{"timestamp": "A restore_accepted v1", "receive": "A restore_refused v1"} {
		fx := newFixture(t, timesync.IntegerTime)
		module, _ := fom.Parse("other.fed", []byte(`(FED (Federation test) (FEDversion v1.3) (objects (class ObjectRoot (class Ship (attribute Speed reliable `+order+`)))))`))
		model, _ := fom.New(module)
		fx.x, fx.saves["v1"] = execution.New(model, timesync.IntegerTime), readGoldenFile(t, "v1.save")
		for _, name := range []string{"A", "B", "U"} {
			fx.runCommand(name + " join")
		}
		if got := fx.runCommand("A request_restore v1"); got[0] != expected {
			t.Fatalf("got %q, expected %q", got, expected)
		}
	}
}

func TestTruncatedOrCorruptedSaveIsRejected(t *testing.T) {
	content := readGoldenFile(t, "v1.save")
	for i := range content {
		_, truncatedErr := execution.DecodeSnapshot(content[:i])
		content[i] ^= 1 << (i % 8)
		_, corruptedErr := execution.DecodeSnapshot(content)
		content[i] ^= 1 << (i % 8)
		if truncatedErr == nil || corruptedErr == nil {
			t.Fatalf("at byte %d: %v, %v", i, truncatedErr, corruptedErr)
		}
	}
}

// corruptField changes one field somewhere in m.
func corruptField(t *rapid.T, m protoreflect.Message) {
	fields := m.Descriptor().Fields()
	field := fields.Get(rapid.IntRange(0, fields.Len()-1).Draw(t, "field"))
	small := rapid.SampledFrom([]uint32{1, 2, 3, 4, 7, 1<<32 - 1}).Draw(t, "value")
	switch descend := rapid.IntRange(0, 9).Draw(t, "descend") > 0; {
	case descend && field.IsList() && field.Message() != nil && m.Has(field):
		corruptField(t, m.Mutable(field).List().Get(int(small)%m.Get(field).List().Len()).Message())
	case descend && field.Cardinality() != protoreflect.Repeated && field.Message() != nil:
		corruptField(t, m.Mutable(field).Message())
	case field.Cardinality() != protoreflect.Repeated && field.Kind() == protoreflect.Uint32Kind:
		m.Set(field, protoreflect.ValueOfUint32(small))
	case field.Cardinality() != protoreflect.Repeated && field.Kind() == protoreflect.BoolKind:
		m.Set(field, protoreflect.ValueOfBool(!m.Get(field).Bool()))
	default:
		m.Clear(field)
	}
}

func TestInvalidSaveWithValidChecksumIsRejectedOrRuns(t *testing.T) {
	content, continuation := readGoldenFile(t, "v1.save"), readGoldenLines(t, "v1-sequel.txt")
	rapid.Check(t, func(t *rapid.T) {
		snapshot, _ := execution.DecodeSnapshot(content)
		corruptField(t, snapshot.State().ProtoReflect())
		corrupted, _ := snapshot.Encode()
		fx := newFixtureWithSave(t, corrupted)
		if got := fx.runCommand("A request_restore v1"); len(got) == 1 {
			if got := fx.runCommand("A tar 3"); len(got) != 1 || got[0] != "A granted 3" {
				t.Fatalf("after the rejected restore, got %q", got)
			}
			return
		}
		for _, line := range append([]string{"A restore_complete", "B restore_complete", "U restore_complete"}, continuation...) {
			if line[0] != ' ' {
				_ = fx.tryCommand(line) // only a panic fails the test
			}
		}
		for _, f := range fx.joined {
			fx.x.Resign(f)
		}
	})
}

func TestRestorePreservesLatin1Module(t *testing.T) {
	module, err := fom.Parse("latin.xml", []byte(`<?xml version="1.0" encoding="ISO-8859-1"?>
	  <objectModel><objects><objectClass name="HLAobjectRoot"><objectClass name="B`+"\xe5"+`t"/></objectClass></objects></objectModel>`))
	fx := newFixture(t, timesync.IntegerTime)
	if err == nil {
		fx.federatesByName["A"], err = fx.x.Join("A", "test", []*fom.Module{module})
	}
	if err != nil {
		t.Fatal(err)
	}
	fx.joined = append(fx.joined, fx.federatesByName["A"])
	fx.saveFederation("s")
	fx = fx.newRestartedFixture("A")
	fx.restoreFederation("s", "A")
	if reply := fx.requestReply("A", fx.buildCallByName("get_object_class_handle", []string{"Båt"})); reply.GetException() != nil {
		t.Fatal(reply)
	}
}
