package rti

import (
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/rti/internal/execution"
	"github.com/rtid/rtid/timesync"
)

// handleLocalManagementCall is handleManagementCall for the federations that this node leads.
func (s *Server) handleLocalManagementCall(number wire.Number, call *pb.Call) (events []byte) {
	reply := func(err error) []byte { return wire.AppendReply(nil, number, nil, err) }
	switch c := call.Call.(type) {
	case *pb.Call_CreateWithModule:
		return reply(s.createFromModule(c.CreateWithModule))
	case *pb.Call_CreateWithModuleAndTime:
		return reply(s.createFromModule(c.CreateWithModuleAndTime))
	case *pb.Call_Create:
		return reply(s.createFromModules(c.Create))
	case *pb.Call_CreateWithTime:
		return reply(s.createFromModules(c.CreateWithTime))
	case *pb.Call_CreateWithMim:
		return reply(s.createWithMIM(c.CreateWithMim))
	case *pb.Call_CreateWithMimAndTime:
		return reply(s.createWithMIM(c.CreateWithMimAndTime))
	case *pb.Call_Destroy:
		return reply(s.destroyFederation(c.Destroy.Name))
	case *pb.Call_ListFederations:
		return wire.AppendCallback(reply(nil), newFederationReport(s.listFederations()))
	case *pb.Call_ListMembers:
		return wire.AppendCallback(reply(nil), s.reportMembers(c.ListMembers.Name))
	}
	return nil
}

func (s *Server) createFromModule(request *pb.CreateWithModule) error {
	modules := &pb.Modules{Modules: []*pb.Module{request.Module}}
	return s.createFromModules(&pb.Create{Federation: request.Federation, Modules: modules, TimeKind: request.TimeKind})
}

func (s *Server) createWithMIM(request *pb.CreateWithMIM) error {
	mim, err := s.parseMIM(request.Mim)
	if err != nil {
		return err
	}
	return s.createFromModules(&pb.Create{Federation: request.Federation, Modules: request.Modules, TimeKind: request.TimeKind}, mim)
}

func (s *Server) parseMIM(module *pb.Module) (*fom.Module, error) {
	if module.GetFile().GetName() == fom.StandardMIM || module.GetUrl() == fom.StandardMIM {
		return nil, exception.DesignatorIsHLAstandardMIM.Errorf("that name is the built-in model's, which needs no module")
	}
	file, err := s.loadModule(module, exception.CouldNotOpenMIM, exception.ErrorReadingMIM)
	if err != nil {
		return nil, err
	}
	mim, err := fom.ParseMIM(file.Name, file.Content)
	if err != nil {
		return nil, exception.ErrorReadingMIM.Errorf("%v", err)
	}
	return mim, nil
}

func (s *Server) createFromModules(request *pb.Create, mim ...*fom.Module) error {
	kind, err := parseTimeKind(request.TimeKind, timesync.FloatTime)
	if err != nil {
		return err
	}
	modules, err := s.parseModules(request.Modules)
	if err == nil {
		_, err = s.createFederation(request.Federation, append(mim, modules...), kind, false)
	}
	return err
}

func parseTimeKind(name string, unnamed timesync.Kind) (timesync.Kind, error) {
	if name == "" {
		return unnamed, nil
	}
	kind, ok := timesync.KindNamed(name)
	if !ok {
		return kind, exception.CouldNotCreateLogicalTimeFactory.Errorf("time is %v or %v, not %.256q", timesync.IntegerTime, timesync.FloatTime, name)
	}
	return kind, nil
}

func (s *Server) parseModules(files *pb.Modules) ([]*fom.Module, error) {
	if count := len(files.GetModules()); count > fom.MaxModules {
		return nil, exception.LimitExceeded.Errorf("a call with %d modules is over the limit of %d", count, fom.MaxModules)
	}
	var modules []*fom.Module
	for _, source := range files.GetModules() {
		file, err := s.loadModule(source, exception.CouldNotOpenFOM, exception.ErrorReadingFOM)
		if err != nil {
			return nil, err
		}
		module, err := fom.Parse(file.Name, file.Content)
		if err != nil {
			return nil, execution.WrapModelError(err)
		}
		modules = append(modules, module)
	}
	return modules, nil
}

// loadModule returns the content that the client sent, or else reads the file that the client named.
func (s *Server) loadModule(module *pb.Module, absent, corrupt exception.Name) (*pb.Module_File, error) {
	switch {
	case module.GetFile() != nil:
		return module.File, nil
	case len(module.GetCompressed()) > 0:
		return nil, corrupt.Errorf("a compressed module must be a sound ZIP archive with one entry")
	}
	file, err := readNamedModule(s.config.Modules, module.GetUrl())
	if err != nil {
		return nil, absent.Errorf("module %.256q cannot be opened: %v", module.GetUrl(), err)
	}
	return file, nil
}
