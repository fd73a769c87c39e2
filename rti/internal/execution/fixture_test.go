package execution_test

import (
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/rti/internal/execution"
	"github.com/rtid/rtid/timesync"
)

const testModel = `(FED (Federation test) (FEDversion v1.3)
  (spaces (space Map (dimension X)))
  (objects (class ObjectRoot (class Ship (attribute Speed reliable timestamp))))
  (interactions (class InteractionRoot reliable receive
    (class Note reliable timestamp (parameter Text)
      (class Loud reliable timestamp (parameter Volume))
      (class Soft reliable timestamp))
    (class Chat reliable receive (parameter Text)))))`

//go:embed testdata/objects.xml
var objectModel []byte

type fatalReporter interface {
	Fatalf(format string, args ...any)
}

// fixture drives an execution with one-line commands, through the generated code alone.
type fixture struct {
	t               fatalReporter
	x               *execution.Execution
	model           *fom.Model
	federatesByName map[string]*execution.Federate
	joined          []*execution.Federate
	now             time.Time

	objectNames   map[uint32]string // as discovered
	seenCallbacks map[string]bool   // the names of the callbacks so far; nil disables recording

	saves            map[string][]byte
	restoresEachStep bool // save and restore the state after each command
}

// newFixture adds the given XML elements to the model.
func newFixture(t fatalReporter, kind timesync.Kind, elements ...string) *fixture {
	module, err := fom.Parse("test.fed", []byte(testModel))
	objects, err2 := fom.Parse("objects.xml", []byte(strings.Replace(string(objectModel), "</objectModel>", strings.Join(elements, "")+"</objectModel>", 1)))
	if err := errors.Join(err, err2); err != nil {
		t.Fatalf("%v", err)
	}
	model, err := fom.New(module, objects)
	if err != nil {
		t.Fatalf("%v", err)
	}
	fx := &fixture{t: t, x: execution.New(model, kind), model: model, federatesByName: map[string]*execution.Federate{}, objectNames: map[uint32]string{}, saves: map[string][]byte{}}
	fx.x.Clock = func() time.Time { return fx.now }
	return fx
}

// runCommand runs "NAME VERB ARGUMENTS" and returns the events, federate by federate.
func (fx *fixture) runCommand(line string) []string {
	words := strings.Fields(line)
	if words[1] == "join" {
		f, err := fx.x.Join(words[0], "test", nil)
		if err != nil {
			return []string{err.Error()}
		}
		fx.federatesByName[words[0]], fx.joined = f, append(fx.joined, f)
	} else if err := fx.tryCommand(line); err != nil {
		fx.t.Fatalf("%s: %v", line, err)
	}
	var lines []string
	for _, f := range fx.joined {
		lines = append(lines, fx.takeEvents(f)...)
	}
	if fx.restoresEachStep {
		if err := fx.x.RoundTripSnapshot(); err != nil {
			fx.t.Fatalf("after %s: %v", line, err)
		}
	}
	return lines
}

func (fx *fixture) tryCommand(line string) error {
	words := strings.Fields(line)
	f := fx.federatesByName[words[0]]
	switch words[1] {
	case "crash":
		fx.x.ResignLost(f, "it crashed")
		return nil
	case "waits":
		d, err := time.ParseDuration(words[2])
		fx.now = fx.now.Add(d)
		return err
	}
	encoded, err := proto.Marshal(fx.buildCall(f, words[1], words[2:]))
	if err != nil {
		fx.t.Fatalf("%v", err)
	}
	defer fx.runStorageRequest()
	return fx.x.Call(f, encoded)
}

func (fx *fixture) takeEvents(f *execution.Federate) (lines []string) {
	for len(f.Output()) > 0 {
		var events pb.Events
		if err := proto.Unmarshal(f.Output(), &events); err != nil {
			fx.t.Fatalf("%v", err)
		}
		fx.x.Take(f, len(f.Output()))
		for _, event := range events.Events {
			if text := fx.describeEvent(event); text != "" {
				lines = append(lines, f.Name+" "+text)
			}
		}
	}
	return lines
}

func (fx *fixture) parseTime(text string) *pb.OfTime {
	n, _ := strconv.ParseInt(text, 10, 64)
	t := timesync.Time(n)
	if fx.x.Kind() == timesync.FloatTime {
		t = timesync.Float(float64(n))
	}
	switch {
	case text == "final":
		t = fx.x.Kind().Final()
	case n < 0:
		return &pb.OfTime{Time: &pb.Time{Data: []byte{0xbf, 0xf0, 0, 0, 0, 0, 0, 0}}}
	}
	return &pb.OfTime{Time: wire.EncodeTime(t)}
}

func (fx *fixture) formatTime(time *pb.Time) string {
	t := wire.ParseTime(time.GetData(), fx.x.Kind())
	if t == fx.x.Kind().Final() {
		return "final"
	}
	return strconv.FormatFloat(t.Float64(), 'f', -1, 64)
}

func (fx *fixture) getClassHandle(name string) *pb.OfHandle {
	if class := fx.model.InteractionClass(name); class != nil {
		return &pb.OfHandle{Handle: wire.EncodeHandle(class.Handle)}
	}
	return &pb.OfHandle{Handle: wire.EncodeHandle(uint32(9999))}
}

func (fx *fixture) buildSendCall(args []string) *pb.Call {
	send := &pb.SendInteraction{Class: fx.getClassHandle(args[0]).Handle, Parameters: &pb.Values{}}
	for _, arg := range args[1:] {
		name, value, named := strings.Cut(arg, "=")
		switch {
		case arg[0] == '@':
			send.Time = fx.parseTime(arg[1:]).Time
		case arg[0] == '#':
			send.Tag = []byte(arg[1:])
		case named:
			send.Parameters.Values = append(send.Parameters.Values, &pb.Value{Handle: wire.EncodeHandle(fx.model.InteractionClass("Note.Loud").Parameter(name).Handle), Value: []byte(value)})
		default:
			send.Parameters.Values = append(send.Parameters.Values, &pb.Value{Handle: wire.EncodeHandle(fx.model.InteractionClass(args[0]).Parameter("Text").Handle), Value: []byte(arg)})
		}
	}
	if send.Time != nil {
		return &pb.Call{Call: &pb.Call_SendInteractionWithTime{SendInteractionWithTime: send}}
	}
	return &pb.Call{Call: &pb.Call_SendInteraction{SendInteraction: send}}
}

func (fx *fixture) buildCall(f *execution.Federate, verb string, args []string) *pb.Call {
	empty := &pb.Empty{}
	switch verb {
	case "send":
		return fx.buildSendCall(args)
	case "publish":
		return &pb.Call{Call: &pb.Call_PublishInteraction{PublishInteraction: fx.getClassHandle(args[0])}}
	case "unpublish":
		return &pb.Call{Call: &pb.Call_UnpublishInteraction{UnpublishInteraction: fx.getClassHandle(args[0])}}
	case "subscribe":
		return &pb.Call{Call: &pb.Call_SubscribeInteraction{SubscribeInteraction: fx.getClassHandle(args[0])}}
	case "unsubscribe":
		return &pb.Call{Call: &pb.Call_UnsubscribeInteraction{UnsubscribeInteraction: fx.getClassHandle(args[0])}}
	case "receive-order":
		return &pb.Call{Call: &pb.Call_ChangeInteractionOrder{ChangeInteractionOrder: &pb.HandleAndOrder{Handle: fx.getClassHandle(args[0]).Handle}}}
	case "best-effort":
		change := &pb.HandlePair{First: fx.getClassHandle(args[0]).Handle, Second: wire.EncodeHandle(wire.BestEffort)}
		return &pb.Call{Call: &pb.Call_ChangeInteractionTransportation{ChangeInteractionTransportation: change}}
	case "echo":
		return &pb.Call{Call: &pb.Call_SetEcho{SetEcho: &pb.OfFlag{Flag: true}}}
	case "speculate":
		return &pb.Call{Call: &pb.Call_SetSpeculative{SetSpeculative: &pb.OfFlag{Flag: true}}}
	case "regulate":
		return &pb.Call{Call: &pb.Call_EnableRegulation{EnableRegulation: fx.parseTime(args[0])}}
	case "unregulate":
		return &pb.Call{Call: &pb.Call_DisableRegulation{DisableRegulation: empty}}
	case "constrain":
		return &pb.Call{Call: &pb.Call_EnableConstrained{EnableConstrained: empty}}
	case "unconstrain":
		return &pb.Call{Call: &pb.Call_DisableConstrained{DisableConstrained: empty}}
	case "async":
		return &pb.Call{Call: &pb.Call_EnableAsynchronousDelivery{EnableAsynchronousDelivery: empty}}
	case "unasync":
		return &pb.Call{Call: &pb.Call_DisableAsynchronousDelivery{DisableAsynchronousDelivery: empty}}
	case "lookahead":
		return &pb.Call{Call: &pb.Call_ModifyLookahead{ModifyLookahead: fx.parseTime(args[0])}}
	case "tar":
		return &pb.Call{Call: &pb.Call_TimeAdvance{TimeAdvance: fx.parseTime(args[0])}}
	case "tara":
		return &pb.Call{Call: &pb.Call_TimeAdvanceAvailable{TimeAdvanceAvailable: fx.parseTime(args[0])}}
	case "nmr":
		return &pb.Call{Call: &pb.Call_NextMessage{NextMessage: fx.parseTime(args[0])}}
	case "nmra":
		return &pb.Call{Call: &pb.Call_NextMessageAvailable{NextMessageAvailable: fx.parseTime(args[0])}}
	case "flush":
		return &pb.Call{Call: &pb.Call_FlushQueue{FlushQueue: fx.parseTime(args[0])}}
	case "galt?":
		return &pb.Call{Call: &pb.Call_QueryGalt{QueryGalt: empty}}
	case "lits?":
		return &pb.Call{Call: &pb.Call_QueryLits{QueryLits: empty}}
	case "time?":
		return &pb.Call{Call: &pb.Call_QueryTime{QueryTime: empty}}
	case "lookahead?":
		return &pb.Call{Call: &pb.Call_QueryLookahead{QueryLookahead: empty}}
	case "retract":
		n, _ := strconv.ParseUint(args[0], 10, 64)
		return &pb.Call{Call: &pb.Call_Retract{Retract: &pb.OfHandle{Handle: wire.Retraction{Sender: f.Handle, Number: n}.Handle()}}}
	case "register":
		request := &pb.RegisterPoint{Label: args[0], Federates: &pb.Handles{}}
		for _, name := range args[1:] {
			request.Federates.Handles = append(request.Federates.Handles, wire.EncodeHandle(fx.federatesByName[name].Handle))
		}
		return &pb.Call{Call: &pb.Call_RegisterPointWithSet{RegisterPointWithSet: request}}
	case "achieve":
		return &pb.Call{Call: &pb.Call_AchievePoint{AchievePoint: &pb.AchievePoint{Label: args[0], Successfully: len(args) == 1}}}
	case "digest":
		return &pb.Call{Call: &pb.Call_StartDigest{StartDigest: empty}}
	case "status?":
		return &pb.Call{Call: &pb.Call_GetStatus{GetStatus: empty}}
	}
	return fx.buildCallByName(verb, args)
}

func (fx *fixture) describeEvent(event *pb.Event) string {
	if refusal := event.GetRefusal(); refusal != nil {
		return refusal.Exception.Name
	}
	if callback := event.GetCallback(); callback != nil {
		fx.recordCallback(callback)
		return fx.describeCallback(callback)
	}
	optional := func(t *pb.OptionalTime) string {
		if !t.Result.Valid {
			return "none"
		}
		return fx.formatTime(t.Result.Time)
	}
	switch r := event.GetReply().Reply.(type) {
	case nil:
		fx.t.Fatalf("the schema has no such reply: %v", event)
	case *pb.Reply_Exception:
		return r.Exception.Name
	case *pb.Reply_QueryGalt:
		return "galt " + optional(r.QueryGalt)
	case *pb.Reply_QueryLits:
		return "lits " + optional(r.QueryLits)
	case *pb.Reply_QueryTime:
		return "time " + fx.formatTime(r.QueryTime.Time)
	case *pb.Reply_QueryLookahead:
		return "lookahead " + fx.formatTime(r.QueryLookahead.Time)
	case *pb.Reply_GetStatus:
	default:
		if text := fx.describeAny(event.GetReply()); strings.Contains(text, " ") {
			return text
		}
	}
	return ""
}

func (fx *fixture) describeCallback(callback *pb.Callback) string {
	switch c := callback.Callback.(type) {
	case *pb.Callback_ReceiveInteraction:
		return fx.describeInteraction(c.ReceiveInteraction)
	case *pb.Callback_ReceiveInteractionWithTime:
		return fx.describeInteraction(c.ReceiveInteractionWithTime)
	case *pb.Callback_Grant:
		return "granted " + fx.formatTime(c.Grant.Time)
	case *pb.Callback_FlushGrant:
		return "flushed " + fx.formatTime(c.FlushGrant.Time) + " optimistic " + fx.formatTime(c.FlushGrant.OptimisticTime)
	case *pb.Callback_RegulationEnabled:
		return "regulating " + fx.formatTime(c.RegulationEnabled.Time)
	case *pb.Callback_ConstrainedEnabled:
		return "constrained " + fx.formatTime(c.ConstrainedEnabled.Time)
	case *pb.Callback_RequestRetraction:
		r := wire.ParseRetraction(c.RequestRetraction.Handle.Data)
		return fmt.Sprint("undoes ", fx.joined[r.Sender-1].Name, "#", r.Number)
	case *pb.Callback_PointRegistered:
		return "registered " + c.PointRegistered.Name
	case *pb.Callback_PointRefused:
		return c.PointRefused.Reason.String()
	case *pb.Callback_PointAnnounced:
		return "announced " + c.PointAnnounced.Label
	case *pb.Callback_PointReached:
		text := "synchronized " + c.PointReached.Label
		for _, h := range c.PointReached.Failed.GetHandles() {
			text += " failed " + fx.joined[wire.ParseHandle(h.Data)-1].Name
		}
		return text
	case *pb.Callback_InteractionTransportationChanged:
		return "transportation changed"
	}
	return fx.describeAny(callback)
}

func (fx *fixture) describeInteraction(in *pb.ReceiveInteraction) string {
	class := fx.model.InteractionClassAt(fom.Handle(wire.ParseHandle(in.Class.Data)))
	words := []string{"gets", strings.TrimPrefix(class.Name, "HLAinteractionRoot.")}
	for _, v := range in.Parameters.GetValues() {
		words = append(words, fmt.Sprintf("%.20s", v.Value))
	}
	if len(in.Tag) > 0 {
		words = append(words, "#"+string(in.Tag))
	}
	if in.SentRegions != nil {
		words = append(words, fx.describeRegions(in.SentRegions))
	}
	if in.Time != nil {
		words = append(words, "@"+fx.formatTime(in.Time))
	}
	if in.ReceivedOrder == pb.Order_ORDER_TIMESTAMP {
		words = append(words, "in order")
	}
	if wire.ParseHandle(in.Transportation.Data) == wire.BestEffort {
		words = append(words, "best effort")
	}
	return strings.Join(append(words, "from", fx.joined[wire.ParseHandle(in.Sender.Data)-1].Name), " ")
}

// joinFederates joins federates that publish and subscribe to Note and Chat. A lookahead makes them regulating and constrained.
func (fx *fixture) joinFederates(lookahead string, names ...string) {
	for _, name := range names {
		for _, verb := range []string{"join", "publish Note", "subscribe Note", "publish Chat", "subscribe Chat"} {
			fx.runCommand(name + " " + verb)
		}
		if lookahead != "-" {
			fx.runCommand(name + " regulate " + lookahead)
			fx.runCommand(name + " constrain")
		}
	}
}

func (fx *fixture) getStatus(name string) *pb.Status {
	return fx.requestReply(name, fx.buildCall(nil, "status?", nil)).GetGetStatus()
}

// requestReply returns a call's reply, and leaves other federates' output alone.
func (fx *fixture) requestReply(name string, call *pb.Call) *pb.Reply {
	f := fx.federatesByName[name]
	fx.takeEvents(f)
	encoded, _ := proto.Marshal(call)
	var events pb.Events
	if err := fx.x.Call(f, encoded); err != nil || proto.Unmarshal(f.Output(), &events) != nil {
		fx.t.Fatalf("%v: %v", call, err)
	}
	fx.takeEvents(f)
	return events.Events[0].GetReply()
}
