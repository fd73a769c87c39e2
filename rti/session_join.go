package rti

import (
	"errors"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/timesync"
)

// getJoinRequest normalizes all variants of the join call. It returns nil for other calls.
func getJoinRequest(call *pb.Call) *pb.Join {
	unnamed := func(j *pb.JoinUnnamed) *pb.Join {
		return &pb.Join{Type: j.Type, Federation: j.Federation, Modules: j.Modules}
	}
	switch c := call.Call.(type) {
	case *pb.Call_JoinUnnamed:
		return unnamed(c.JoinUnnamed)
	case *pb.Call_JoinUnnamedWithModules:
		return unnamed(c.JoinUnnamedWithModules)
	case *pb.Call_Join:
		return c.Join
	case *pb.Call_JoinWithModules:
		return c.JoinWithModules
	case *pb.Call_Enter:
		return c.Enter.Join
	}
	return nil
}

// maxJoinAttempts bounds the retries of a join whose federation was concurrently created or destroyed.
const maxJoinAttempts = 1000

// joinFederation handles a call for which getJoinRequest is not nil. If this node is the leader, the
// call has run on success. If the join is relayed, the call must still run, as the new federate's first.
func (s *session) joinFederation(number wire.Number, call *pb.Call) (relayed bool, err error) {
	request, findLeader := getJoinRequest(call), s.server.findRemoteLeader
	if call.GetEnter() != nil {
		findLeader = s.server.findReachableLeader // the bootstrap node decides whether an unreachable node matters
	}
	for range maxJoinAttempts {
		var leader string
		if leader, err = findLeader(request.Federation); err != nil {
			return false, err
		}
		if leader != "" && s.channel != nil {
			s.channel.hasLeaderMoved = true // the relay repeats its look-up, which prevents forwarding loops
			return false, nil
		}
		relayed = leader != ""
		if relayed {
			err = s.server.getOrStartRelay(request.Federation, leader).admitSession(s, request.Name)
		} else {
			err = s.joinLocal(number, call)
		}
		lostRace := errors.Is(err, exception.FederationExecutionAlreadyExists) || errors.Is(err, exception.FederationExecutionDoesNotExist)
		if !lostRace || call.GetEnter() == nil && !relayed {
			break
		}
	}
	return relayed, err
}

func (s *session) joinLocal(number wire.Number, call *pb.Call) error {
	request := getJoinRequest(call)
	modules, err := s.server.parseModules(request.Modules)
	if err != nil {
		return err
	}
	fed, added, err := s.server.findOrCreateFederation(call, modules)
	if err != nil {
		return err
	}
	return withLiveFederation(fed, request.Federation, func(fed *federation) error { return fed.admitFederate(s, number, request, added) })
}

// findOrCreateFederation finds or, for an enter call, creates the federation
// to join. It also returns the modules that the join must still add.
func (s *Server) findOrCreateFederation(call *pb.Call, modules []*fom.Module) (*federation, []*fom.Module, error) {
	name, requestedKind := getJoinRequest(call).Federation, call.GetEnter().GetTimeKind()
	kind, err := parseTimeKind(requestedKind, timesync.IntegerTime)
	if err != nil {
		return nil, nil, err
	}
	fed := s.findFederation(name)
	if fed == nil && call.GetEnter() != nil {
		fed, err = s.createFederation(name, modules, kind, true)
		return fed, nil, err
	}
	if fed != nil && requestedKind != "" && fed.state.Kind() != kind {
		return nil, nil, exception.CouldNotCreateLogicalTimeFactory.Errorf("%q runs on %v, not %v", name, fed.state.Kind(), kind)
	}
	return fed, modules, nil
}
