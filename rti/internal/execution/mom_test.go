package execution_test

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/hlacodec"
	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/rti/internal/execution"
	"github.com/rtid/rtid/timesync"
)

const momTranscriptPath = "testdata/mom/mom.txt"

// The MOM transcripts omit HLA and HLAmanager from names, and have these additional verbs:
//
//	M subscribes federate.report    subscribes to an interaction class; without a subclass, to each of its subclasses
//	M monitors federate A,B         subscribes to attributes
//	M requests federate A,B         requests updates of attributes
//	M sends federate.adjust.X A=1   publishes and sends an interaction
//	M ticks 1s                      advances the wall clock
//
// A value is 'text', or its 32-bit words with dots between. {Name} is a handle's number, so an HLAhandle is 4.{Name}.
// A case with 2025 in its title has a model of that edition.
func TestMOMTranscripts(t *testing.T) {
	for _, lines := range readTranscriptCases(t, momTranscriptPath) {
		t.Run(lines[0], func(t *testing.T) { newMOMFixture(t, strings.Contains(lines[0], "2025")).runTranscript(lines[1:]) })
		t.Run(lines[0]+"/restored at each step", func(t *testing.T) {
			m := newMOMFixture(t, strings.Contains(lines[0], "2025"))
			m.restoresEachStep = true
			m.runTranscript(lines[1:])
		})
	}
}

type momFixture struct {
	*fixture
	alarm time.Time
	log   []string
}

func newMOMFixture(t *testing.T, is2025 bool) *momFixture {
	m := &momFixture{fixture: newFixture(t, timesync.IntegerTime)}
	fed, _ := fom.Parse("test.fed", []byte(testModel))
	objects, _ := fom.Parse("objects.xml", regexp.MustCompile(`IEEE1516-\d+`).ReplaceAll(objectModel, []byte(map[bool]string{false: "IEEE1516-2010", true: "IEEE1516-2025"}[is2025])))
	m.model, _ = fom.New(fed, objects)
	clock := m.x.Clock
	m.x = execution.New(m.model, timesync.IntegerTime)
	m.x.Name, m.x.Clock = "test", clock
	m.x.ScheduleTick = func(after time.Duration) { m.alarm = m.now.Add(after) }
	m.x.Log = func(_ string, pairs ...any) { m.log = append(m.log, strings.TrimSpace(fmt.Sprintln(pairs...))) }
	return m
}

var placeholderPattern = regexp.MustCompile(`\{[\w.]+\}`)

func (m *momFixture) expandHandles(line string) string {
	return placeholderPattern.ReplaceAllStringFunc(strings.TrimSpace(line), func(name string) string {
		return fmt.Sprint(wire.ParseHandle(m.findHandle(strings.Trim(name, "{}")).Data))
	})
}

func (m *momFixture) runTranscript(lines []string) {
	for len(lines) > 0 {
		command := lines[0]
		got := m.runMOMCommand(m.expandHandles(command))
		var expected []string
		for lines = lines[1:]; len(lines) > 0 && strings.HasPrefix(lines[0], "  "); lines = lines[1:] {
			expected = append(expected, m.expandHandles(lines[0]))
		}
		if !slices.Equal(got, expected) {
			m.t.Fatalf("%s\n     got %s\nexpected %s", command, strings.Join(got, "\n         "), strings.Join(expected, "\n         "))
		}
	}
}

func (m *momFixture) runMOMCommand(line string) (events []string) {
	words := strings.Fields(line)
	if words[0] == "with" {
		m.joinFederates(words[1], words[2:]...)
		return nil
	}
	if words[1] == "join" {
		f, _ := m.x.Join(words[0], "test", nil)
		m.federatesByName[f.Name], m.joined = f, append(m.joined, f)
	} else {
		m.dispatchCommand(m.federatesByName[words[0]], words[1], words[2:], line)
	}
	for _, f := range m.joined {
		events = append(events, m.takeMOMEvents(f)...)
	}
	events, m.log = append(events, m.log...), nil
	if m.restoresEachStep {
		if err := m.x.RoundTripSnapshot(); err != nil {
			m.t.Fatalf("after %s: %v", line, err)
		}
	}
	return events
}

func qualifyMOMName(path string) string {
	return "HLAmanager.HLA" + strings.ReplaceAll(path, ".", ".HLA")
}

func (m *momFixture) dispatchCommand(f *execution.Federate, verb string, args []string, line string) {
	switch verb {
	case "subscribes":
		m.subscribeRecursively(f, m.model.InteractionClass(qualifyMOMName(args[0])))
	case "monitors":
		m.invokeCall(f, "subscribe_attributes", m.buildAttributeSet(args))
	case "requests":
		m.invokeCall(f, "request_class_update", &pb.SetAndTag{Handle: m.buildAttributeSet(args).Handle, Set: m.buildAttributeSet(args).Set})
	case "sends":
		m.sendMOMInteraction(f, m.model.InteractionClass(qualifyMOMName(args[0])), args[1:])
	case "ticks":
		d, _ := time.ParseDuration(args[0])
		m.now = m.now.Add(d)
		if !m.alarm.IsZero() && !m.now.Before(m.alarm) {
			m.alarm = time.Time{}
			m.x.Tick()
		}
	default:
		if err := m.tryCommand(line); err != nil {
			m.t.Fatalf("%s: %v", line, err)
		}
	}
}

func (m *momFixture) invokeCall(f *execution.Federate, name string, request proto.Message) {
	encoded, _ := proto.Marshal(wire.NewCallByName(name, request))
	if err := m.x.Call(f, encoded); err != nil {
		m.t.Fatalf("%s: %v", name, err)
	}
	m.runStorageRequest()
}

func (m *momFixture) subscribeRecursively(f *execution.Federate, class *fom.InteractionClass) {
	m.invokeCall(f, "subscribe_interaction", &pb.OfHandle{Handle: wire.EncodeHandle(class.Handle)})
	for h := class.Handle + 1; m.model.InteractionClassAt(h) != nil; h++ {
		if m.model.InteractionClassAt(h).Parent == class {
			m.subscribeRecursively(f, m.model.InteractionClassAt(h))
		}
	}
}

func (m *momFixture) buildAttributeSet(args []string) *pb.HandleAndSet {
	class, set := m.model.ObjectClass(qualifyMOMName(args[0])), new(pb.Handles)
	for name := range strings.SplitSeq(args[1], ",") {
		set.Handles = append(set.Handles, wire.EncodeHandle(class.Attribute("HLA"+name).Handle))
	}
	return &pb.HandleAndSet{Handle: wire.EncodeHandle(class.Handle), Set: set}
}

func (m *momFixture) sendMOMInteraction(f *execution.Federate, class *fom.InteractionClass, args []string) {
	send := &pb.SendInteraction{Class: wire.EncodeHandle(class.Handle), Parameters: new(pb.Values)}
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		send.Parameters.Values = append(send.Parameters.Values, &pb.Value{Handle: wire.EncodeHandle(class.Parameter("HLA" + name).Handle), Value: encodeWords(value)})
	}
	m.invokeCall(f, "publish_interaction", &pb.OfHandle{Handle: send.Class})
	m.invokeCall(f, "send_interaction", send)
}

func encodeWords(value string) []byte {
	var writer hlacodec.Writer
	if value[0] == '\'' {
		writer.Unicode(strings.Trim(value, "'"))
		return writer.Bytes
	}
	for word := range strings.SplitSeq(value, ".") {
		n, _ := strconv.ParseUint(word, 10, 32)
		writer.Uint32(uint32(n))
	}
	return writer.Bytes
}

// decodeWords takes a count that is followed by ASCII in UTF-16 for text.
func decodeWords(value []byte) string {
	var words []string
	for r := (hlacodec.Reader{Bytes: value}); len(r.Rest()) > 0; r.Align(4) {
		switch rest := r.Rest(); {
		case len(rest) == 2:
			words = append(words, fmt.Sprint(r.Uint16()))
		case len(rest) >= 6 && rest[4] == 0 && rest[5] >= ' ' && int(binary.BigEndian.Uint32(rest)-1) < len(rest)/2:
			words = append(words, fmt.Sprintf("'%.50s'", strings.Split(r.Unicode(), "\n")[0]))
		default:
			words = append(words, fmt.Sprint(r.Uint32()))
		}
	}
	return strings.Join(words, ".")
}

func (m *momFixture) takeMOMEvents(f *execution.Federate) (lines []string) {
	var events pb.Events
	if err := proto.Unmarshal(f.Output(), &events); err != nil {
		m.t.Fatalf("%v", err)
	}
	m.x.Take(f, len(f.Output()))
	for _, event := range events.Events {
		if text := m.describeMOMEvent(event); text != "" {
			lines = append(lines, f.Name+" "+text)
		}
	}
	return lines
}

func (m *momFixture) describeMOMEvent(event *pb.Event) string {
	if in := event.GetCallback().GetReceiveInteraction(); in != nil && wire.ParseHandle(in.Sender.Data) == 0 {
		class := m.model.InteractionClassAt(fom.Handle(wire.ParseHandle(in.Class.Data)))
		return class.Name[strings.LastIndex(class.Name, ".HLA")+4:] + describeValues(in.Parameters, class.ParameterAt)
	}
	if r := event.GetCallback().GetReflect(); r != nil && wire.ParseHandle(r.Sender.Data) == 0 {
		return "reflects " + m.getHandleName('o', r.Object) + describeValues(r.Attributes, m.model.AttributeAt)
	}
	return m.describeEvent(event)
}

func describeValues(list *pb.Values, fieldAt func(fom.Handle) *fom.Member) (text string) {
	for _, v := range list.GetValues() {
		text += " " + fieldAt(fom.Handle(wire.ParseHandle(v.Handle.Data))).Name[3:] + "=" + decodeWords(v.Value)
	}
	return text
}

func TestMOMChangesNoDigestOrObjectName(t *testing.T) {
	outcome := func(monitoring ...string) string {
		m := newMOMFixture(t, false)
		var events []string
		for _, line := range slices.Concat([]string{"with - A B", "M join", "A digest"}, monitoring, []string{
			"A publish_attributes Ship Speed", "B subscribe_attributes Ship Speed", "A register_object Ship",
			"A update HLAobject1 Speed=1", "A set_exception_reporting_switch true", "A send Note.Soft", "A send Chat hello", "A crash",
		}) {
			events = append(events, slices.DeleteFunc(m.runMOMCommand(line), func(event string) bool { return event[0] == 'M' })...)
		}
		status := m.getStatus("B")
		return fmt.Sprint(events, status.Messages, status.Digest)
	}
	if unmonitored, monitored := outcome(), outcome("M subscribes federate.report", "M monitors federate exceptionReporting", "M requests federate exceptionReporting"); unmonitored != monitored {
		t.Errorf("unmonitored %s\nmonitored   %s", unmonitored, monitored)
	}
}

func TestMOMDoesNotAffectOtherServices(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	for _, file := range slices.DeleteFunc(files, func(name string) bool { return filepath.Base(name) == "switches.txt" }) {
		for _, lines := range readTranscriptCases(t, file) {
			t.Run(lines[0], func(t *testing.T) {
				fx := newFixture(t, timesync.IntegerTime)
				fx.x.EnableServiceLogging()
				runTranscript(t, fx, lines[1:])
			})
		}
	}
}

func TestEveryMOMAttributeIsProvided(t *testing.T) {
	for _, name := range []string{"federate", "federation"} {
		m := newMOMFixture(t, false)
		var names []string
		for _, a := range m.model.ObjectClass(qualifyMOMName(name)).Attributes()[1:] {
			names = append(names, a.Name[3:])
		}
		m.runMOMCommand("M join")
		m.runMOMCommand("M monitors " + name + " " + strings.Join(names, ","))
		got := strings.Join(m.runMOMCommand("M requests "+name+" "+strings.Join(names, ",")), "")
		for _, attribute := range names {
			if !strings.Contains(got, " "+attribute+"=") {
				t.Errorf("%s has no %s", name, attribute)
			}
		}
	}
}

// For any parameter values, a MOM interaction is executed or reported as an exception.
func TestMOMInteractionsHandleInvalidParameters(t *testing.T) {
	model := newMOMFixture(t, false).model
	for h := fom.Handle(1); model.InteractionClassAt(h) != nil; h++ {
		class := model.InteractionClassAt(h)
		for _, value := range []string{"0", "1", "4.1", "4.9999", "8.0.1", "1.4.1", "4294967295", "'text'"} {
			if path := strings.Split(class.Name, ".HLA"); len(path) == 5 && path[3] != "report" {
				m := newMOMFixture(t, false)
				m.runMOMCommand("with 1 A M")
				m.runMOMCommand("M enable_asynchronous_delivery")
				m.runMOMCommand("M subscribes federate.report")
				line := "M sends " + strings.Join(path[2:], ".")
				for _, p := range class.Parameters() {
					line += " " + p.Name[3:] + "=" + map[bool]string{true: "4.1", false: value}[p.Name == "HLAfederate"]
				}
				if got := strings.Join(m.runMOMCommand(line), " "); strings.Contains(got, execution.ErrUnhandledCall.Error()) {
					t.Errorf("%s: %s", line, got)
				}
			}
		}
	}
}

func TestStalledMonitorDropsReportsWithoutBlockingOthers(t *testing.T) {
	m := newMOMFixture(t, false)
	m.runMOMCommand("with - A M")
	m.runMOMCommand("M subscribes federation.report")
	for m.getStatus("A").Members[1].Dropped == 0 {
		for range 200 {
			m.sendMOMInteraction(m.federatesByName["A"], m.model.InteractionClass(qualifyMOMName("federation.request.requestMIMdata")), nil)
		}
		if held := len(m.federatesByName["M"].Output()); held > execution.HeldBytes+1<<20 {
			t.Fatalf("%d bytes wait for the monitor", held)
		}
	}
}
