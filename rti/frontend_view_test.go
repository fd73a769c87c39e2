package rti_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/fedpro"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

const carModel = `<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010"><objects><objectClass name="HLAobjectRoot">
		<objectClass name="Car"><attribute name="Speed" transportation="HLAreliable" order="TimeStamp"/></objectClass>
		</objectClass></objects><switches>%s</switches></objectModel>`

// evokedFederate queues callbacks, and acknowledges each only after the test's handler, as Pitch's clients do.
type evokedFederate struct {
	*fedProClient
	callbacks  []fedpro.Frame
	car, speed *pb.Handle
}

// joinEvoked joins a federation, which it first creates if necessary, and publishes and subscribes to Car.Speed.
func joinEvoked(t *testing.T, address, settings, switches string) *evokedFederate {
	f := &evokedFederate{fedProClient: connectClient(t, address, settings)}
	request := newCreateCall(newFileModule("car.xml", fmt.Sprintf(carModel, switches)))
	request.GetCreateWithModuleAndTime().Federation = t.Name()
	f.invokeCall(request)
	f.joinAndDeclare()
	return f
}

func (f *evokedFederate) joinAndDeclare() {
	f.mustCall(`join_unnamed {federation: %q}`, f.Name())
	f.car = f.mustCall(`get_object_class_handle {name: "Car"}`).GetGetObjectClassHandle().Handle
	f.speed = f.mustCall(`get_attribute_handle {handle {%v} name: "Speed"}`, f.car).GetGetAttributeHandle().Handle
	f.mustCall(`publish_attributes {handle {%v} set {handles {%v}}}`, f.car, f.speed)
	f.mustCall(`subscribe_attributes {handle {%v} set {handles {%v}}}`, f.car, f.speed)
}

func (f *evokedFederate) sendCall(format string, args ...any) {
	f.sendFrame(fedpro.Call, Must(proto.Marshal(parseText[pb.Call](fmt.Sprintf(format, args...)))))
}

func (f *evokedFederate) readFrame() fedpro.Frame {
	frame := Must(f.port.ReadFrame())
	f.received = frame.Number
	if frame.Kind == fedpro.Callback {
		f.callbacks = append(f.callbacks, frame)
	}
	return frame
}

func (f *evokedFederate) readReply() *pb.Reply {
	for {
		if frame, reply := f.readFrame(), new(pb.Reply); frame.Kind == fedpro.Reply {
			return Must(reply, proto.Unmarshal(frame.Payload[4:], reply))
		}
	}
}

func (f *evokedFederate) expectException(expected exception.Name, format string, args ...any) *pb.Reply {
	f.Helper()
	f.sendCall(format, args...)
	reply := f.readReply()
	if reply.GetException().GetName() != string(expected) {
		f.Fatalf("%s: got %v, expected the exception %q", fmt.Sprintf(format, args...), reply, expected)
	}
	return reply
}

func (f *evokedFederate) mustCall(format string, args ...any) *pb.Reply {
	f.Helper()
	return f.expectException("", format, args...)
}

func (f *evokedFederate) expectReply(expected, format string, args ...any) {
	f.Helper()
	if reply := f.mustCall(format, args...); !proto.Equal(reply, parseText[pb.Reply](expected)) {
		f.Fatalf("got %v, expected %s", reply, expected)
	}
}

func (f *evokedFederate) awaitCallbacks(count int) {
	for len(f.callbacks) < count {
		f.readFrame()
	}
}

// evokeCallback acknowledges the oldest callback, whose field name must start with kind, and returns it.
// The calls that a test makes before that are those of the callback's handler.
func (f *evokedFederate) evokeCallback(kind string) *pb.Callback {
	f.Helper()
	f.awaitCallbacks(1)
	frame, callback := f.callbacks[0], new(pb.Callback)
	OK(proto.Unmarshal(frame.Payload, callback))
	if !strings.HasPrefix(callback.String(), kind) {
		f.Fatalf("got the callback %v, expected %s", callback, kind)
	}
	f.callbacks = f.callbacks[1:]
	f.sendFrame(fedpro.CallbackReply, binary.BigEndian.AppendUint32(nil, frame.Number))
	return callback
}

// queueCallback leaves a name_reserved callback unacknowledged, so that later callbacks are pending.
func (f *evokedFederate) queueCallback() {
	f.mustCall(`reserve_name {name: "name %p %d"}`, f, f.number)
}

func (f *evokedFederate) registerCar() *pb.Handle {
	return f.mustCall(`register_object {handle {%v}}`, f.car).GetRegisterObject().Handle
}

func (f *evokedFederate) updateCar(object *pb.Handle, time byte) {
	f.Helper()
	f.mustCall(`update_with_time {object {%v} attributes {values {handle {%v}}} %s}`, object, f.speed, formatTime(time))
}

// runViewCases runs each case with the observer on the federation's node, and again on a relay.
func runViewCases(t *testing.T, cases map[string]func(owner, observer *evokedFederate)) {
	nodes := newNodePair(t)
	var running sync.WaitGroup // the cases mostly wait for timeouts
	for name, run := range cases {
		for node, address := range map[string]string{"direct": nodes.leader.address, "relayed": nodes.relay.address} {
			running.Go(func() {
				t.Run(name+" "+node, func(t *testing.T) {
					owner := joinEvoked(t, nodes.leader.address, "", "")
					run(owner, joinEvoked(t, address, "", ""))
				})
			})
		}
	}
	running.Wait()
}

func TestObjectViewFollowsCallbacks(t *testing.T) {
	runViewCases(t, map[string]func(owner, observer *evokedFederate){
		"removal": checkRemovalView, "discovery": checkDiscoveryView, "reused name": checkReusedNameView, "acquisition": checkAcquisitionView,
		"extended class": checkRemovedObjectOfExtendedClass,
	})
}

func checkRemovalView(owner, observer *evokedFederate) {
	object := owner.registerCar()
	owner.updateCar(object, 1)
	owner.mustCall(`delete_object {object {%v}}`, object)
	observer.awaitCallbacks(3)
	name := wire.FormatObjectName(wire.ParseHandle(object.Data))
	for _, kind := range []string{"discover", "reflect"} {
		observer.expectReply(fmt.Sprintf(`get_known_class {handle {%v}}`, observer.car), `get_known_class {handle {%v}}`, object)
		observer.expectReply(fmt.Sprintf(`get_object_name {name: %q}`, name), `get_object_name {handle {%v}}`, object)
		observer.expectReply(fmt.Sprintf(`get_object_handle {handle {%v}}`, object), `get_object_handle {name: %q}`, name)
		observer.mustCall(`request_object_update {handle {%v} set {handles {%v}}}`, object, observer.speed)
		observer.mustCall(`acquire {handle {%v} set {handles {%v}}}`, object, observer.speed)
		observer.mustCall(`cancel_acquisition {handle {%v} set {handles {%v}}}`, object, observer.speed)
		observer.evokeCallback(kind)
	}
	observer.expectException(exception.ObjectInstanceNotKnown, `get_known_class {handle {%v}}`, object)
	observer.expectException(exception.ObjectInstanceNotKnown, `get_object_handle {name: %q}`, name)
	owner.queueCallback()
	owner.evokeCallback("name_reserved") // no request has reached the former owner
}

func checkRemovedObjectOfExtendedClass(owner, observer *evokedFederate) {
	object := owner.registerCar()
	owner.mustCall(`delete_object {object {%v}}`, object)
	owner.mustCall(`resign {}`)
	extension := strings.NewReplacer("Speed", "Fuel", "1516-2010", "1516-2025").Replace(fmt.Sprintf(carModel, ""))
	owner.mustCall(`join_unnamed_with_modules {federation: %q modules {modules {%v}}}`, owner.Name(), newFileModule("fuel.xml", extension))
	fuel := observer.mustCall(`get_attribute_handle {handle {%v} name: "Fuel"}`, observer.car).GetGetAttributeHandle().Handle
	observer.expectException(exception.AttributeNotDefined, `request_object_update {handle {%v} set {handles {%v}}}`, object, fuel)
}

func checkDiscoveryView(owner, observer *evokedFederate) {
	observer.queueCallback()
	object := owner.registerCar()
	observer.awaitCallbacks(2)
	byName := fmt.Sprintf(`get_object_handle {name: %q}`, wire.FormatObjectName(wire.ParseHandle(object.Data)))
	observer.expectException(exception.ObjectInstanceNotKnown, "%s", byName)
	observer.expectException(exception.ObjectInstanceNotKnown, `get_known_class {handle {%v}}`, object)
	observer.evokeCallback("name_reserved")
	observer.mustCall("%s", byName)
	observer.mustCall(`get_known_class {handle {%v}}`, object)
}

func checkReusedNameView(owner, observer *evokedFederate) {
	owner.mustCall(`reserve_name {name: "taxi"}`)
	const register = `register_object_with_name {handle {%v} name: "taxi"}`
	first := owner.mustCall(register, owner.car).GetRegisterObjectWithName().Handle
	owner.mustCall(`delete_object {object {%v}}`, first)
	second := owner.mustCall(register, owner.car).GetRegisterObjectWithName().Handle
	observer.awaitCallbacks(3)
	observer.expectReply(fmt.Sprintf(`get_object_handle {handle {%v}}`, first), `get_object_handle {name: "taxi"}`)
	observer.evokeCallback("discover")
	observer.evokeCallback("remove")
	observer.expectReply(fmt.Sprintf(`get_object_handle {handle {%v}}`, second), `get_object_handle {name: "taxi"}`)
}

func checkAcquisitionView(owner, observer *evokedFederate) {
	object := owner.registerCar()
	target, query := fmt.Sprintf(`{handle {%v} set {handles {%v}}}`, object, owner.speed), `is_owned {first {%v} second {%v}}`
	observer.mustCall(`acquire %s`, target)
	owner.mustCall(`divest_unconditionally %s`, target)
	observer.awaitCallbacks(2)
	observer.expectReply(`is_owned {}`, query, object, observer.speed)
	observer.mustCall(`acquire %s`, target)
	observer.mustCall(`cancel_acquisition %s`, target)
	observer.evokeCallback("discover")
	observer.expectReply(`is_owned {flag: true}`, query, object, observer.speed)
	observer.expectException(exception.AttributeAlreadyOwned, `cancel_acquisition %s`, target)
	observer.evokeCallback("acquired")
}

func TestTimeViewFollowsCallbacks(t *testing.T) {
	runViewCases(t, map[string]func(owner, observer *evokedFederate){
		"grant": checkGrantView, "regulation": checkRegulationView, "constraint": checkConstraintView,
		"overtaking call": checkOvertakingCall, "omitted acknowledgement": checkOmittedAcknowledgement, "second join": checkSecondJoin,
		"withheld grant": checkWithheldGrant,
	})
}

// queueGrant leaves the observer with reflections at the times 3 and 4 and a grant of 10, all unacknowledged.
func queueGrant(owner, observer *evokedFederate) {
	object := owner.registerCar()
	observer.evokeCallback("discover")
	owner.mustCall(`enable_regulation {%s}`, formatTime(1))
	observer.mustCall(`enable_constrained {}`)
	observer.evokeCallback("constrained_enabled")
	owner.updateCar(object, 3)
	owner.updateCar(object, 4)
	owner.mustCall(`time_advance {%s}`, formatTime(50))
	observer.mustCall(`time_advance {%s}`, formatTime(10))
	observer.awaitCallbacks(3)
}

func checkGrantView(owner, observer *evokedFederate) {
	queueGrant(owner, observer)
	observer.expectReply(`query_time {`+formatTime(0)+`}`, `query_time {}`)
	observer.expectReply(`query_lits {result {valid: true `+formatTime(4)+`}}`, `query_lits {}`)
	observer.evokeCallback("reflect")
	observer.expectException(exception.InTimeAdvancingState, `time_advance {%s}`, formatTime(20))
	observer.evokeCallback("reflect")
	observer.expectReply(`query_time {`+formatTime(10)+`}`, `query_time {}`)
	observer.mustCall(`time_advance {%s}`, formatTime(20))
}

func checkRegulationView(_, observer *evokedFederate) {
	object := observer.registerCar()
	observer.queueCallback()
	observer.mustCall(`enable_regulation {%s}`, formatTime(5))
	observer.updateCar(object, 1) // in receive order, so the lookahead does not apply
	observer.expectException(exception.RequestForTimeRegulationPending, `time_advance {%s}`, formatTime(10))
	observer.evokeCallback("name_reserved")
	observer.mustCall(`time_advance {%s}`, formatTime(10))
}

func checkConstraintView(_, observer *evokedFederate) {
	observer.mustCall(`enable_regulation {%s}`, formatTime(5))
	observer.mustCall(`enable_constrained {}`)
	observer.expectException(exception.RequestForTimeConstrainedPending, `time_advance {%s}`, formatTime(10))
	observer.evokeCallback("regulation_enabled")
	observer.mustCall(`time_advance {%s}`, formatTime(10))
}

// checkOvertakingCall sends the calls of the grant's handler ahead of the earlier acknowledgements, as Pitch's clients do.
func checkOvertakingCall(owner, observer *evokedFederate) {
	queueGrant(owner, observer)
	observer.sendCall(`query_time {}`)
	observer.sendCall(`time_advance {%s}`, formatTime(20))
	observer.evokeCallback("reflect")
	observer.evokeCallback("reflect")
	for _, expected := range []string{`query_time {` + formatTime(10) + `}`, `time_advance {}`} {
		if reply := observer.readReply(); !proto.Equal(reply, parseText[pb.Reply](expected)) {
			observer.Fatalf("got %v, expected %s", reply, expected)
		}
	}
}

// checkWithheldGrant has the observer make a query from an earlier handler, after which grants wait for acknowledgements.
func checkWithheldGrant(owner, observer *evokedFederate) {
	queueGrant(owner, observer)
	observer.mustCall(`query_time {}`)
	observer.evokeCallback("reflect")
	observer.evokeCallback("reflect")
	observer.mustCall(`time_advance {%s}`, formatTime(20))
	observer.expectReply(`query_time {`+formatTime(10)+`}`, `query_time {}`)
	if len(observer.callbacks) != 1 {
		observer.Fatalf("got %d callbacks, expected only the first grant", len(observer.callbacks))
	}
	observer.evokeCallback("grant")
	observer.awaitCallbacks(1)
	observer.expectReply(`query_time {`+formatTime(20)+`}`, `query_time {}`)
}

// checkOmittedAcknowledgement acknowledges only the second reflection, in the form that MAK's client uses.
func checkOmittedAcknowledgement(owner, observer *evokedFederate) {
	queueGrant(owner, observer)
	reply := fedpro.Frame{Kind: fedpro.CallbackReply, Number: observer.callbacks[1].Number, Session: observer.session}
	Must(observer.conn.Write(reply.Append(nil)))
	observer.mustCall(`time_advance {%s}`, formatTime(20))
}

func checkSecondJoin(_, observer *evokedFederate) {
	for range 2 {
		observer.mustCall(`enable_regulation {%s}`, formatTime(1))
		observer.evokeCallback("regulation_enabled")
		observer.mustCall(`query_lookahead {}`)
		observer.mustCall(`resign {}`)
		observer.joinAndDeclare()
	}
}

func TestWithheldGrantArrivesWithoutAcknowledgement(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := bufconn.Listen(1 << 16)
		ServeOn(t, rti.New(rti.Config{}), listener)
		f := &evokedFederate{fedProClient: openSession(t, Must(listener.Dial()))}
		f.mustCall(`connect {}`)
		f.createAndJoin()
		f.queueCallback()
		f.mustCall(`time_advance {%s}`, formatTime(1))
		f.expectReply(`query_time {`+formatTime(0)+`}`, `query_time {}`)
		f.evokeCallback("name_reserved")
		f.mustCall(`time_advance {%s}`, formatTime(2))
		f.awaitCallbacks(2)
	})
}

func TestProducerFollowsSwitchIn2010API(t *testing.T) {
	address := newFixture(t).address
	for name, c := range map[string]struct {
		settings           string
		isEnabled, conveys bool
	}{"2010 off": {settings2010, false, false}, "2010 on": {settings2010, true, true}, "2025 off": {"", false, true}} {
		t.Run(name, func(t *testing.T) {
			switches := fmt.Sprintf(`<conveyProducingFederate isEnabled="%t"/>`, c.isEnabled)
			owner, observer := joinEvoked(t, address, c.settings, switches), joinEvoked(t, address, c.settings, switches)
			owner.mustCall(`enable_regulation {%s}`, formatTime(1))
			object := owner.registerCar()
			owner.updateCar(object, 5)
			owner.mustCall(`delete_object {object {%v} tag: "tag"}`, object)
			discovery := observer.evokeCallback("discover").GetDiscover()
			reflection := observer.evokeCallback("reflect").GetReflectWithTime()
			removal := observer.evokeCallback("remove").GetRemoveObject()
			expected := wire.EncodeHandle[uint32](0)
			if c.conveys {
				expected = wire.EncodeHandle[uint32](1)
			}
			for _, producer := range []*pb.Handle{discovery.Sender, reflection.Sender, removal.Sender} {
				if string(producer.Data) != string(expected.GetData()) {
					t.Errorf("got the producer %v, expected %v", producer, expected)
				}
			}
			if sender := wire.ParseRetraction(reflection.Retraction.GetData()).Sender; sender != 1 {
				t.Errorf("the retraction handle has the sender %d, expected 1", sender)
			}
		})
	}
}
