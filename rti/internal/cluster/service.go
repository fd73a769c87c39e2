package cluster

import (
	"context"

	nodepb "github.com/rtid/rtid/proto/rtid/node/v1"
)

// namesService serves other nodes. The gRPC server that it is registered with must admit only nodes.
type namesService struct {
	nodepb.UnimplementedNamesServer
	node *Node
}

func (s namesService) Claim(ctx context.Context, claim *nodepb.NameClaim) (*nodepb.NameReply, error) {
	return &nodepb.NameReply{}, s.node.registry.grantName(ctx, claim)
}

func (s namesService) Release(ctx context.Context, release *nodepb.NameRelease) (*nodepb.NameReply, error) {
	s.node.registry.pruneName(ctx, release.Federation)
	return &nodepb.NameReply{}, nil
}

func (s namesService) List(context.Context, *nodepb.NameQuery) (*nodepb.NameList, error) {
	return s.node.listLocalNames(), nil
}
