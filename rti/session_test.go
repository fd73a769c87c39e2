package rti_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	. "github.com/rtid/rtid/test/testutil"
)

// runBatch sends one batch, and returns every event up to the end of the stream, with the details of exceptions cleared.
func (b *fixture) runBatch(calls string) *pb.Events {
	stream := Must(pb.NewRTIClient(b.client).Session(b.ctx))
	OK(errors.Join(stream.Send(parseText[pb.Calls](calls)), stream.CloseSend()))
	all := &pb.Events{}
	for {
		events, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return all
		}
		for _, event := range Must(events, err).Events {
			for _, e := range []*pb.Exception{event.GetReply().GetException(), event.GetRefusal().GetException()} {
				if e != nil {
					e.Details = ""
				}
			}
			all.Events = append(all.Events, event)
		}
	}
}

func TestFederationLifecycleInOneBatch(t *testing.T) {
	b := newFixture(t)
	b.expectMessage(b.runBatch(`
		calls {query_time {}}
		calls {time_advance {}}
		calls {create_with_module {federation: "f"}}
		calls {create_with_time {federation: "f" time_kind: "sundial"}}
		calls {create {federation: "f"}}
		calls {join_unnamed {type: "t" federation: "f"}}
		calls {join {name: "again" federation: "f"}}
		calls {list_members {name: "f"}}
		calls {choose_carrier {rings: true}}
		calls {register_point {label: "S"}}
		calls {resign {}}
		calls {join_with_modules {name: "second" federation: "f"}}
		calls {resign {}}
		calls {destroy {name: "f"}}
		calls {list_federations {}}`), parseText[pb.Events](`
		events {reply {exception {name: "FederateNotExecutionMember"}}}
		events {refusal {call: 93 exception {name: "FederateNotExecutionMember"}}}
		events {reply {exception {name: "CouldNotOpenFOM"}}}
		events {reply {exception {name: "CouldNotCreateLogicalTimeFactory"}}}
		events {reply {create {}}}
		events {reply {join_unnamed {result {federate {data: "\0\0\0\1"} time_kind: "HLAfloat64Time"}}}}
		events {reply {exception {name: "FederateAlreadyExecutionMember"}}}
		events {reply {list_members {}}}
		events {callback {report_members {federation: "f" members {entries {name: "HLAfederate1" kind: "t"}}}}}
		events {reply {exception {name: "RTIinternalError"}}}
		events {reply {register_point {}}}
		events {callback {point_registered {name: "S"}}}
		events {callback {point_announced {label: "S"}}}
		events {reply {resign {}}}
		events {reply {join_with_modules {result {federate {data: "\0\0\0\2"} time_kind: "HLAfloat64Time"}}}}
		events {reply {resign {}}}
		events {reply {destroy {}}}
		events {reply {list_federations {}}}
		events {callback {report_federations {federations {}}}}`))
}

func TestMalformedBatchEndsStreamAndResignsFederate(t *testing.T) {
	b := newFixture(t)
	join := Must(wire.AppendCall(nil, parseText[pb.Call](`enter {join {name: "A" federation: "f"}}`)))
	for _, malformed := range []string{"garbage", "\x0a\x05abc", "\x0a\x00", "\x0a\x04\x82\x04\x01\xff", "\x0a\xff\xff\xff\xff\x7f"} {
		for _, batch := range []wire.Batch{wire.Batch(malformed), wire.Batch(string(join) + malformed)} {
			stream := Must(pb.NewRTIClient(b.client).Session(b.ctx, grpc.ForceCodecV2(wire.NewCodec())))
			err := stream.SendMsg(&batch)
			for err == nil {
				_, err = stream.Recv()
			}
			if status.Code(err) != codes.InvalidArgument {
				t.Errorf("%q: %v", batch, err)
			}
		}
		b.awaitLog("federation destroyed")
	}
}

// Accumulated events would exceed the client's limit of 4 MiB on one batch.
func TestEventsDoNotAccumulateOverRepeatedJoins(t *testing.T) {
	b := newFixture(t)
	resident := Must(federate.Join(b.ctx, "f", "resident", federate.WithRTI(b.address)))
	defer resident.Close()
	const points, joinCount = 16, 200
	for i := range points {
		OK(resident.RegisterPoint(b.ctx, fmt.Sprint(i), make([]byte, 16<<10)))
	}
	events := b.runBatch(strings.Repeat(`calls {join {name: "visitor" federation: "f"}} calls {resign {}} `, joinCount)).Events
	if len(events) != joinCount*(points+2) {
		t.Errorf("%d events", len(events))
	}
}
