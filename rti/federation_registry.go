package rti

import (
	"maps"
	"slices"
	"time"

	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/rti/internal/execution"
	"github.com/rtid/rtid/timesync"
)

// maxFederations bounds the federations of one server.
const maxFederations = 1024

func (s *Server) createFederation(name string, modules []*fom.Module, kind timesync.Kind, transient bool) (*federation, error) {
	if err := validate.Name("federation name", name); err != nil {
		return nil, err
	}
	model, err := fom.New(modules...)
	if err != nil {
		return nil, execution.WrapModelError(err)
	}
	state := execution.New(model, kind)
	state.Clock = time.Now
	fed := newFederation(s, name, state)
	fed.state, fed.isTransient = state, transient
	state.Name, state.ScheduleTick, state.Log = name, fed.newAlarmFunc(), fed.log.Info
	// A claim may take seconds to fail, so concurrent creations of one name share a claim, and other names do not wait for it.
	switch winner, err, _ := s.creationGroup.Do(name, func() (any, error) { return fed, s.registerFederation(fed) }); {
	case err != nil:
		return nil, err
	case winner != fed:
		return nil, newAlreadyExistsError(name)
	}
	return fed, nil
}

func (s *Server) registerFederation(fed *federation) error {
	if s.findFederation(fed.name) != nil {
		return newAlreadyExistsError(fed.name)
	}
	if err := s.claimName(fed.name); err != nil {
		return err
	}
	fed.mu.Lock()
	defer fed.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.federations) >= maxFederations {
		s.releaseName(fed.name)
		return exception.LimitExceeded.Errorf("the RTI is at its limit of %d federations", maxFederations)
	}
	s.federations[fed.name] = fed
	fed.startMonitor()
	s.startAwaitedRecordings(fed)
	fed.log.Info("federation created", "time", fed.state.Kind())
	return nil
}

func newAlreadyExistsError(name string) error {
	return exception.FederationExecutionAlreadyExists.Errorf("there is already a federation %q", name)
}

func (s *Server) listFederationNames() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.federations))
}

func (s *Server) findFederation(name string) *federation {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.federations[name]
}

// withLiveFederation calls use with a live federation's lock held.
func withLiveFederation(fed *federation, name string, use func(*federation) error) error {
	if fed != nil {
		fed.mu.Lock()
		defer fed.mu.Unlock()
	}
	if fed == nil || fed.isDestroyed {
		return exception.FederationExecutionDoesNotExist.Errorf("there is no federation %.256q", name)
	}
	return use(fed)
}

func (s *Server) destroyFederation(name string) error {
	return withLiveFederation(s.findFederation(name), name, func(fed *federation) error {
		if members := fed.state.Federates(); len(members) > 0 {
			return exception.FederatesCurrentlyJoined.Errorf("%q is still a member of %q", members[0].Name, name)
		}
		s.removeFederation(fed)
		return nil
	})
}

// removeFederation needs the federation's lock.
func (s *Server) removeFederation(fed *federation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fed.isDestroyed = true
	delete(s.federations, fed.name)
	s.releaseName(fed.name)
	fed.log.Info("federation destroyed")
}

func (s *Server) listFederations() *pb.Listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	listing := &pb.Listing{}
	for _, name := range slices.Sorted(maps.Keys(s.federations)) {
		listing.Entries = append(listing.Entries, &pb.Listing_Entry{Name: name, Kind: s.federations[name].state.Kind().String()})
	}
	return listing
}

func newFederationReport(listing *pb.Listing) *pb.Callback {
	return &pb.Callback{Callback: &pb.Callback_ReportFederations{ReportFederations: &pb.FederationReport{Federations: listing}}}
}

func (s *Server) reportMembers(name string) *pb.Callback {
	listing := &pb.Listing{}
	err := withLiveFederation(s.findFederation(name), name, func(fed *federation) error {
		for _, f := range fed.state.Federates() {
			listing.Entries = append(listing.Entries, &pb.Listing_Entry{Name: f.Name, Kind: f.Type})
		}
		return nil
	})
	if err != nil {
		return &pb.Callback{Callback: &pb.Callback_ReportNoSuchFederation{ReportNoSuchFederation: &pb.OfName{Name: name}}}
	}
	return &pb.Callback{Callback: &pb.Callback_ReportMembers{ReportMembers: &pb.MemberReport{Federation: name, Members: listing}}}
}
