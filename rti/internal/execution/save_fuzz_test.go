package execution_test

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"pgregory.net/rapid"

	sv "github.com/rtid/rtid/proto/rtid/save/v1"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/internal/execution"
	"github.com/rtid/rtid/timesync"
)

func generateCommands(seed, count int) []string {
	return rapid.Custom(func(t *rapid.T) (lines []string) {
		for step := range count {
			lines = append(lines, federateNames[step%len(federateNames)]+" "+drawCommand(t, step))
		}
		return lines
	}).Example(seed)
}

func saveAfterCommands(t testing.TB, lines []string) *execution.Snapshot {
	fx := newPopulatedFixture(t, timesync.IntegerTime)
	for _, line := range lines {
		fx.runCommand(line)
	}
	fx.saveFederation("s")
	snapshot, err := execution.DecodeSnapshot(fx.saves["s"])
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

// encodedCommand is a command with its encoded call, because encoding takes longer
// than running. call is nil for a command that makes no call.
type encodedCommand struct {
	line string
	call []byte
}

func (fx *fixture) encodeCommands(lines ...string) (all []encodedCommand) {
	for _, line := range lines {
		m, words := encodedCommand{line: line}, strings.Fields(line)
		if words[1] != "crash" && words[1] != "waits" {
			m.call, _ = proto.Marshal(fx.buildCall(fx.federatesByName[words[0]], words[1], words[2:]))
		}
		all = append(all, m)
	}
	return all
}

func commandForAll(verb string) []string { return []string{"A " + verb, "B " + verb, "C " + verb} }

// runEncodedCommands is [fixture.runCommand] for events that may name unknown federates. It reports whether a restore was rejected.
func (fx *fixture) runEncodedCommands(commands []encodedCommand) (rejected bool) {
	for _, m := range commands {
		if err := fx.runEncodedCommand(m); err != nil {
			fx.t.Fatalf("%s: %v", m.line, err)
		}
		rejected = fx.drainEvents(m.line) || rejected
	}
	return rejected
}

func (fx *fixture) runEncodedCommand(m encodedCommand) error {
	if m.call == nil {
		return fx.tryCommand(m.line)
	}
	defer fx.runStorageRequest()
	return fx.x.Call(fx.federatesByName[m.line[:1]], m.call)
}

func (fx *fixture) drainEvents(line string) (rejected bool) {
	for _, f := range fx.joined {
		for len(f.Output()) > 0 {
			var events pb.Events
			if err := proto.Unmarshal(f.Output(), &events); err != nil {
				fx.t.Fatalf("%s: %v", line, err)
			}
			fx.x.Take(f, len(f.Output()))
			for _, event := range events.Events {
				rejected = rejected || event.GetCallback().GetRestoreRefused() != nil
			}
		}
	}
	return rejected
}

// More edits than this nearly always invalidate the save.
const maxEditCount = 6

// The mutated save always has a valid checksum and model. Edits apply to fields, because most byte-level edits would not decode.
func FuzzASaveIsRefusedOrTheFederationRunsOnAndSavesAgain(f *testing.F) {
	base, mutated := newFixture(f, timesync.IntegerTime).newEmptyCopy(f), saveAfterCommands(f, nil)
	model := mutated.State().Model
	model.Modules = nil
	var states []*sv.Federation
	var continuations [][]encodedCommand
	for seed := range 8 {
		commands := generateCommands(seed, 1+40*seed)
		if seed%4 == 3 {
			commands = append(commands, "A subscribe_attributes HLAmanager.HLAfederate HLAlogicalTime")
		}
		state := saveAfterCommands(f, commands).State()
		state.Model = nil
		states, continuations = append(states, state), append(continuations, base.encodeCommands(slices.Concat(commandForAll("restore_complete"), generateCommands(100+seed, 90))...))
		f.Add(uint8(9*seed), []byte{})
		f.Add(uint8(9*seed), []byte{byte(19 * seed), 0, 1})
	}
	request, end := base.encodeCommands("A request_restore s"), base.encodeCommands(slices.Concat(commandForAll("tar 1000000"), commandForAll("crash"))...)
	f.Fuzz(func(t *testing.T, choice uint8, edits []byte) {
		proto.Reset(mutated.State())
		proto.Merge(mutated.State(), states[choice%8])
		edited := len(edits) >= 3
		for edits = edits[:min(len(edits), 3*maxEditCount)]; len(edits) >= 3; edits = edits[3:] {
			selectFieldLocation(appendFieldLocations(nil, mutated.State().ProtoReflect()), edits[0], edits[1]).edit(edits[2])
		}
		mutated.State().Model = model
		fx := base.newEmptyCopy(t)
		fx.saves["s"], _ = mutated.Encode()
		if fx.runEncodedCommands(request) {
			if !edited {
				t.Fatal("an unmodified save was rejected")
			}
			return
		}
		fx.runEncodedCommands(continuations[choice/8%8])
		if err := fx.x.RoundTripSnapshot(); err != nil {
			t.Fatal(err)
		}
		fx.runEncodedCommands(end)
	})
}

// newEmptyCopy returns a fixture on the same model, with federateNames joined.
func (fx *fixture) newEmptyCopy(t fatalReporter) *fixture {
	next := &fixture{t: t, x: execution.New(fx.model, fx.x.Kind()), model: fx.model, federatesByName: map[string]*execution.Federate{}, objectNames: map[uint32]string{}, saves: map[string][]byte{}}
	next.x.Clock = fx.x.Clock
	for _, name := range federateNames {
		next.runCommand(name + " join")
	}
	return next
}

// fieldLocation is a field of a message, set or not.
type fieldLocation struct {
	message protoreflect.Message
	field   protoreflect.FieldDescriptor
}

func appendFieldLocations(all []fieldLocation, m protoreflect.Message) []fieldLocation {
	for i, fields := 0, m.Descriptor().Fields(); i < fields.Len(); i++ {
		field := fields.Get(i)
		switch all = append(all, fieldLocation{m, field}); {
		case field.Message() == nil || field.IsMap() || !m.Has(field):
		case field.IsList():
			for j, list := 0, m.Get(field).List(); j < list.Len(); j++ {
				all = appendFieldLocations(all, list.Get(j).Message())
			}
		default:
			all = appendFieldLocations(all, m.Get(field).Message())
		}
	}
	return all
}

// selectFieldLocation gives each field of the schema the same chance, however often it occurs.
func selectFieldLocation(all []fieldLocation, field, occurrence byte) fieldLocation {
	var fields []protoreflect.FieldDescriptor
	seen := map[protoreflect.FieldDescriptor]bool{}
	for _, p := range all {
		if !seen[p.field] {
			fields, seen[p.field] = append(fields, p.field), true
		}
	}
	all = slices.DeleteFunc(all, func(p fieldLocation) bool { return p.field != fields[int(field)%len(fields)] })
	return all[int(occurrence)%len(all)]
}

func (p fieldLocation) edit(mutation byte) {
	switch {
	case mutation == 0:
		p.message.Clear(p.field)
	case p.field.IsMap():
		entries := p.message.Mutable(p.field).Map()
		entries.Set(generateValue(p.field.MapKey(), mutation%32, protoreflect.Value{}).MapKey(), generateValue(p.field.MapValue(), mutation/32, entries.NewValue()))
	case p.field.IsList():
		p.editList(p.message.Mutable(p.field).List(), mutation)
	default:
		p.message.Set(p.field, generateValue(p.field, mutation, p.message.NewField(p.field)))
	}
}

// editList drops, repeats or adds an item.
func (p fieldLocation) editList(list protoreflect.List, mutation byte) {
	if list.Len() == 0 || mutation%4 == 3 {
		list.Append(generateValue(p.field, mutation/4, list.NewElement()))
		return
	}
	i, last := int(mutation/4)%list.Len(), list.Len()-1
	if mutation%4 == 2 {
		list.Append(list.Get(i))
		return
	}
	list.Set(i, list.Get(last))
	list.Truncate(last)
}

// generateValue returns a small number, or one of the largest.
func generateValue(field protoreflect.FieldDescriptor, mutation byte, zero protoreflect.Value) protoreflect.Value {
	n := int64(int8(mutation))
	switch field.Kind() {
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(n%2 != 0)
	case protoreflect.EnumKind:
		return protoreflect.ValueOf(protoreflect.EnumNumber(n))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return protoreflect.ValueOf(uint32(n))
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return protoreflect.ValueOf(uint64(n))
	case protoreflect.Int64Kind, protoreflect.Sint64Kind:
		return protoreflect.ValueOf(n)
	case protoreflect.DoubleKind:
		return protoreflect.ValueOf(float64(n))
	case protoreflect.StringKind:
		return protoreflect.ValueOf(federateNames[mutation%3])
	case protoreflect.BytesKind:
		return protoreflect.ValueOf(binary.BigEndian.AppendUint64(nil, uint64(n)))
	}
	return zero
}
