package console_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rtid/rtid/cmd/rtid/internal/console"
	"github.com/rtid/rtid/federate"
	adminv1 "github.com/rtid/rtid/proto/rtid/admin/v1"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

const step = federate.Time(10 * time.Millisecond)

// fixture is an RTI with a console.
type fixture struct {
	*testing.T
	ctx          context.Context
	rti, url     string
	console      *console.Console
	admin        *federate.Admin
	client       *http.Client
	markStopping context.CancelFunc
	steppers     sync.WaitGroup
}

func newFixture(t *testing.T) *fixture {
	return newFixtureWithConsole(t, Must(console.Listen("127.0.0.1:0", console.Config{Names: []string{"lab.example"}})))
}

func newFixtureWithConsole(t *testing.T, c *console.Console) *fixture {
	return newFixtureForRTI(t, c, Serve(t, rti.New(rti.Config{})))
}

// newFixtureForRTI serves c for the RTI at address.
func newFixtureForRTI(t *testing.T, c *console.Console, address string) *fixture {
	ctx := NewTestContext(t)
	f := &fixture{T: t, ctx: ctx, rti: address, url: c.URL(), console: c, client: &http.Client{Transport: &http.Transport{}}}
	f.admin = Must(federate.NewAdmin(federate.WithRTI(f.rti)))
	ready, markStopping := context.WithCancel(ctx)
	f.markStopping = markStopping
	go func() { OK(c.Serve(ready, f.admin)) }()
	t.Cleanup(func() {
		c.Close()
		f.admin.Close()
	})
	return f
}

func (f *fixture) join(name string, options ...federate.Option) *federate.Federate {
	joined := Must(federate.Join(f.ctx, "yard", name, append(options, federate.WithRTI(f.rti), federate.WithLookahead(step), federate.WithoutRings())...))
	f.Cleanup(func() {
		f.steppers.Wait()
		joined.Close()
	})
	return joined
}

// startStepping advances stepper until it reaches until, or the test ends.
func (f *fixture) startStepping(stepper *federate.Federate, until federate.Time, work func() error) {
	f.steppers.Go(func() {
		for err := error(nil); err == nil && stepper.Now() < until; {
			if err = work(); err == nil {
				_, err = stepper.Advance(f.ctx, stepper.Now()+step)
			}
		}
	})
}

func doNothing() error { return nil }

func (f *fixture) getFederation() *adminv1.Federation {
	return Must(f.admin.GetOverview(f.ctx, &adminv1.OverviewRequest{})).Federations[0]
}

// sendRequest sends a request such as "POST /path body", with headers such as "Host: name".
func (f *fixture) sendRequest(line string, headers ...string) (status int, body string, header http.Header) {
	words := strings.SplitN(line+" ", " ", 3)
	request := Must(http.NewRequestWithContext(f.ctx, words[0], f.url+words[1], strings.NewReader(strings.TrimSpace(words[2]))))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
		if name == "Host" {
			request.Host = value
		}
	}
	response, err := f.client.Do(request)
	if err != nil {
		f.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(Must(io.ReadAll(response.Body))), response.Header
}

func (f *fixture) expectResponse(status int, text, line string, headers ...string) {
	f.Helper()
	if got, body, _ := f.sendRequest(line, headers...); got != status || !strings.Contains(body, text) {
		f.Errorf("%.80s %q: got %d %.300q, expected %d %q", line, headers, got, body, status, text)
	}
}
