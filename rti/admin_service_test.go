package rti_test

import (
	"errors"
	"testing"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

func TestAdminAuthorization(t *testing.T) {
	trusted := newCredentials(t)
	local, remote := serveLocalAndRemote(t, rti.Config{Credentials: Must(rti.LoadCredentials(trusted))})
	t.Cleanup(Must(federate.Join(t.Context(), "f", "a", federate.WithRTI(local))).Close)
	for _, c := range []struct {
		address, credentials string
		expected             error
	}{{local, "", nil}, {remote, trusted, nil}, {remote, "", exception.Unauthorized}, {remote, newCredentials(t), exception.InvalidCredentials}} {
		admin := Must(federate.NewAdmin(federate.WithRTI(c.address), federate.WithCredentials(c.credentials)))
		_, overviewErr := admin.GetOverview(t.Context(), &adminpb.OverviewRequest{})
		_, controlErr := admin.Control(t.Context(), &adminpb.ControlRequest{Action: &adminpb.ControlRequest_Pause{}})
		reports, watchErr := admin.Watch(t.Context(), &adminpb.WatchRequest{})
		if watchErr == nil {
			_, watchErr = reports.Recv()
		}
		for _, err := range []error{overviewErr, controlErr, watchErr} {
			err = admin.Explain(err)
			if !errors.Is(err, c.expected) {
				t.Errorf("%+v: got %v", c, err)
			}
		}
		admin.Close()
	}
}
