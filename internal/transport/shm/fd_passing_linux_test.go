package shm

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"testing"

	. "github.com/rtid/rtid/test/testutil"
)

func TestFetchSegmentsHonorsCancellation(t *testing.T) {
	ticket := rand.Text()
	defer Must(Listen(ticket)).Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := FetchSegments(ctx, ticket, 1); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v", err)
	}
}
