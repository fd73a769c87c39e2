package rti

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/base/version"
	"github.com/rtid/rtid/internal/protocol/wire"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	"github.com/rtid/rtid/rti/internal/cluster"
	"github.com/rtid/rtid/rti/internal/inspect"
)

const (
	// forwardedHeader marks a request forwarded by another node. The receiving node responds with local data only.
	forwardedHeader = "rtid-forwarded"
	// overviewTimeout bounds the request for another node's overview.
	overviewTimeout = 2 * time.Second
)

var largeResponseOption = grpc.MaxCallRecvMsgSize(wire.MaxBatchBytes)

// adminService monitors and controls the federations of a whole cluster.
type adminService struct {
	adminpb.UnimplementedAdminServer
	*Server
	startTime time.Time
}

func newAdminService(s *Server) adminService { return adminService{Server: s, startTime: time.Now()} }

var getHostName = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	return cmp.Or(name, "localhost")
})

func (s *Server) getNodeName() string {
	if s.node != nil {
		return s.node.Name()
	}
	return getHostName()
}

func (a adminService) isLocalRequest(ctx context.Context) bool {
	return a.node == nil || len(metadata.ValueFromIncomingContext(ctx, forwardedHeader)) > 0
}

func markForwarded(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(ctx, forwardedHeader, "1")
}

func (a adminService) GetOverview(ctx context.Context, request *adminpb.OverviewRequest) (*adminpb.Overview, error) {
	return a.buildOverview(ctx, request), nil
}

func (a adminService) buildOverview(ctx context.Context, request *adminpb.OverviewRequest) *adminpb.Overview {
	if a.isLocalRequest(ctx) {
		return a.buildLocalOverview(request.Federation)
	}
	peers := a.node.Peers()
	parts := make([]*adminpb.Overview, len(peers))
	var requests sync.WaitGroup
	for i, peer := range peers {
		requests.Go(func() { parts[i] = a.getPeerOverview(ctx, peer, request) })
	}
	requests.Wait()
	all := &adminpb.Overview{Node: a.getNodeName()}
	for i, part := range parts {
		part.Nodes[0].Address = peers[i].Address
		all.Nodes, all.Federations = append(all.Nodes, part.Nodes[0]), append(all.Federations, part.Federations...)
	}
	slices.SortStableFunc(all.Federations, func(a, b *adminpb.Federation) int { return strings.Compare(a.Name, b.Name) })
	return all
}

func (a adminService) buildLocalOverview(nameFilter string) *adminpb.Overview {
	node := &adminpb.Node{Name: a.getNodeName(), Version: version.String(), UptimeSeconds: time.Since(a.startTime).Seconds(), Draining: a.draining.Load()}
	overview := &adminpb.Overview{Node: node.Name, Nodes: []*adminpb.Node{node}}
	for _, name := range slices.Sorted(slices.Values(a.listFederationNames())) {
		if nameFilter == "" || nameFilter == name {
			_ = withLiveFederation(a.findFederation(name), name, func(fed *federation) error { // a federation that has just ended is omitted
				overview.Federations = append(overview.Federations, fed.buildReport())
				return nil
			})
		}
	}
	return overview
}

// getPeerOverview returns an overview with exactly one node, even if peer is unreachable.
func (a adminService) getPeerOverview(ctx context.Context, peer cluster.Peer, request *adminpb.OverviewRequest) *adminpb.Overview {
	if peer.Name == a.getNodeName() {
		return a.buildLocalOverview(request.Federation)
	}
	fault := "it has stopped answering"
	if !peer.Silent {
		overview, err := a.requestOverview(ctx, peer.Name, request)
		if len(overview.GetNodes()) == 1 {
			return overview
		}
		fault = cmp.Or(status.Convert(err).Message(), fault)
	}
	return &adminpb.Overview{Nodes: []*adminpb.Node{{Name: peer.Name, Fault: fault}}}
}

func (a adminService) requestOverview(ctx context.Context, node string, request *adminpb.OverviewRequest) (*adminpb.Overview, error) {
	ctx, cancel := context.WithTimeout(ctx, overviewTimeout)
	defer cancel()
	conn, err := a.node.Conn(node)
	if err != nil {
		return nil, err
	}
	return adminpb.NewAdminClient(conn).GetOverview(markForwarded(ctx), request, largeResponseOption)
}

// locateFederation returns either a local federation or a client of its
// leader. If *name is empty, it is set to the name of the sole federation.
func (a adminService) locateFederation(ctx context.Context, name *string) (_ *federation, _ adminpb.AdminClient, err error) {
	if *name == "" {
		if *name, err = a.findSoleFederation(ctx); err != nil {
			return nil, nil, err
		}
	}
	if fed := a.findFederation(*name); fed != nil {
		return fed, nil, nil
	} else if a.isLocalRequest(ctx) {
		return nil, nil, newNotFoundError(*name)
	}
	leader, err := a.findRemoteLeader(*name)
	if err != nil {
		return nil, nil, status.Error(codes.Unavailable, err.Error())
	} else if leader == "" {
		return nil, nil, newNotFoundError(*name)
	}
	conn, err := a.node.Conn(leader)
	return nil, adminpb.NewAdminClient(conn), err
}

func newNotFoundError(name string) error {
	return status.Errorf(codes.NotFound, "there is no federation %.256q", name)
}

// findSoleFederation fails while a node is unreachable, since that node may lead the intended federation.
func (a adminService) findSoleFederation(ctx context.Context) (string, error) {
	overview := a.buildOverview(ctx, &adminpb.OverviewRequest{})
	if i := slices.IndexFunc(overview.Nodes, func(n *adminpb.Node) bool { return n.Fault != "" }); i >= 0 {
		return "", status.Errorf(codes.Unavailable, "the node %q does not answer, and may have a federation: name the one that you mean", overview.Nodes[i].Name)
	}
	switch all := overview.Federations; len(all) {
	case 0:
		return "", status.Error(codes.NotFound, "there is no federation")
	case 1:
		return all[0].Name, nil
	default:
		return "", status.Errorf(codes.InvalidArgument, "there are %d federations, such as %q and %q: name one", len(all), all[0].Name, all[1].Name)
	}
}

// checkIncarnation keeps a request for an ended federation from acting on a later one of the same name.
func (fed *federation) checkIncarnation(expected string) error {
	if expected != "" && expected != fed.monitor.incarnation {
		return status.Errorf(codes.NotFound, "incarnation %.64q of federation %q has ended", expected, fed.name)
	}
	return nil
}

// updateIfAlive is updateAndFlush for a federation that may have been destroyed.
func (fed *federation) updateIfAlive(change func() error) (err error) {
	fed.updateAndFlush(func() {
		if fed.isDestroyed {
			err = newNotFoundError(fed.name)
		} else {
			err = change()
		}
	})
	return err
}

func (a adminService) Control(ctx context.Context, request *adminpb.ControlRequest) (*adminpb.Federation, error) {
	fed, leader, err := a.locateFederation(ctx, &request.Federation)
	switch {
	case err != nil:
		return nil, err
	case fed == nil:
		return leader.Control(markForwarded(ctx), request, largeResponseOption)
	}
	return fed.handleControlRequest(ctx, request)
}

func (a adminService) GetModel(ctx context.Context, request *adminpb.ModelRequest) (model *adminpb.Model, err error) {
	fed, leader, err := a.locateFederation(ctx, &request.Federation)
	switch {
	case err != nil:
		return nil, err
	case fed == nil:
		return leader.GetModel(markForwarded(ctx), request, largeResponseOption)
	}
	fed.mu.Lock()
	objectModel, users := fed.state.Model(), inspect.Users{}
	fed.state.VisitDeclarations(users.Note)
	fed.mu.Unlock()
	return inspect.Model(objectModel, users), nil
}

func (a adminService) Watch(request *adminpb.WatchRequest, stream grpc.ServerStreamingServer[adminpb.Traffic]) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(a.ctx, cancel)()
	fed, leader, err := a.locateFederation(ctx, &request.Federation)
	if err != nil {
		return err
	} else if fed != nil {
		return fed.watchTraffic(ctx, request, stream.Send)
	}
	reports, err := leader.Watch(markForwarded(ctx), request, largeResponseOption)
	if err != nil {
		return err
	}
	return copyStream(reports.Recv, stream.Send)
}
