package console_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"google.golang.org/grpc/test/bufconn"

	"github.com/rtid/rtid/cmd/rtid/internal/console"
	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/transport/tlsconfig"
	. "github.com/rtid/rtid/test/testutil"
)

var dataRequests = []string{"GET /metrics", "GET /api/overview", "GET /api/model", "GET /api/watch", `POST /api/control {"pause":true}`}

func TestCrossSiteRequestsAreRejected(t *testing.T) {
	f := newFixture(t)
	f.join("a")
	for _, line := range append(dataRequests, "GET /healthz", "GET /main.js") {
		for _, header := range []string{
			"Host: other.example", "Host: localhost.other.example", "Host: 192.0.2.1", "Host: 0.0.0.0",
			"Origin: http://other.example", "Origin: null", "Origin: http://127.0.0.1:1", "Origin: https://" + f.console.Addr().String(),
			"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site",
		} {
			f.expectResponse(http.StatusForbidden, "the console", line, header)
		}
	}
	if f.getFederation().Paused {
		t.Error("a rejected request paused the federation")
	}
	for _, header := range []string{"Host: localhost:9", "Host: [::1]:9", "Host: LAB.example", "Origin: " + f.url} {
		f.expectResponse(http.StatusOK, "yard", "GET /api/overview", header)
	}
	f.expectResponse(http.StatusOK, "<title>", "GET /", "Sec-Fetch-Site: cross-site")
}

func TestContentSecurityPolicyIsStrict(t *testing.T) {
	_, _, header := newFixture(t).sendRequest("GET /")
	policy := header.Get("Content-Security-Policy")
	if !strings.HasPrefix(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.ContainsAny(policy, "*:") || strings.Contains(policy, "unsafe") {
		t.Error(policy)
	}
}

func newCredentials(t *testing.T) (dir, token string) {
	dir = filepath.Join(t.TempDir(), "keys")
	OK(tlsconfig.Create(dir))
	return dir, strings.TrimSpace(string(Must(os.ReadFile(filepath.Join(dir, tlsconfig.TokenFile)))))
}

func TestNonLoopbackAddressRequiresCredentials(t *testing.T) {
	dir, _ := newCredentials(t)
	OK(os.WriteFile(filepath.Join(dir, tlsconfig.TokenFile), []byte("hunter2\n"), 0o600))
	for credentials, expected := range map[string]string{"": "needs credentials", t.TempDir(): tlsconfig.NodeFile, dir: "16 to 256"} {
		for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
			if _, err := console.Listen(address, console.Config{Credentials: credentials}); err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s: got %v, expected %q", address, err, expected)
			}
		}
	}
}

func TestRemoteClientsRequireToken(t *testing.T) {
	dir, token := newCredentials(t)
	f := newFixtureWithConsole(t, Must(console.ListenWithTLS(dir)))
	f.trustCertificate(dir)
	f.join("a")
	for _, line := range dataRequests {
		for _, given := range []string{"", "Bearer", "Bearer " + token[1:], "Basic " + token} {
			f.expectResponse(http.StatusUnauthorized, "console.token", line, "Authorization: "+given)
		}
	}
	f.expectResponse(http.StatusOK, "yard", "GET /metrics", "Authorization: Bearer "+token)
	f.expectResponse(http.StatusOK, "yard", "GET /api/overview", "Authorization: Bearer "+token, "Host: node.rtid", "Origin: https://node.rtid")
	f.expectResponse(http.StatusForbidden, "name", "GET /api/overview", "Authorization: Bearer "+token, "Host: other.example")
	f.expectResponse(http.StatusOK, "ok", "GET /readyz")
	f.url = strings.Replace(f.url, "https", "http", 1)
	f.expectResponse(http.StatusBadRequest, "HTTPS", "GET /api/overview", "Authorization: Bearer "+token)
}

func TestHealthChecksExposeNoData(t *testing.T) {
	f := newFixture(t)
	f.join("a")
	for _, line := range []string{"GET /healthz", "GET /readyz"} {
		if status, body, _ := f.sendRequest(line); status != http.StatusOK || body != "ok\n" {
			t.Errorf("%s: %d %q", line, status, body)
		}
	}
	f.markStopping()
	f.expectResponse(http.StatusServiceUnavailable, "stopping", "GET /readyz")
	f.expectResponse(http.StatusOK, "ok", "GET /healthz")
}

func TestBadRequests(t *testing.T) {
	f := newFixture(t)
	f.join("a")
	f.expectResponse(http.StatusBadRequest, "not a control", "POST /api/control {")
	f.expectResponse(http.StatusBadRequest, "too large", `POST /api/control {"remove":"`+strings.Repeat("a", 5000)+`"}`)
	f.expectResponse(http.StatusBadRequest, "soon", `POST /api/control {"runTo":"soon"}`)
	f.expectResponse(http.StatusNotFound, "nobody", `POST /api/control {"remove":"nobody"}`)
	f.expectResponse(http.StatusNotFound, "absent", "GET /api/watch?federation=absent")
	f.expectResponse(http.StatusBadRequest, "UTF-8", "GET /api/model?federation=%ff")
	f.expectResponse(http.StatusNotFound, "", "GET /api/control")
}

func TestMetricsEscapeBlockerName(t *testing.T) {
	const name = `a"} 1 \n <script>{x="é`
	f := newFixture(t)
	f.join(name)
	f.startStepping(f.join("waiter"), 5*step, doNothing)
	WaitFor(f, "a stall", func() bool { return f.getFederation().Why.Stalled })
	_, body, _ := f.sendRequest("GET /metrics")
	parser := expfmt.NewTextParser(model.LegacyValidation)
	blocking := map[string]float64{}
	for _, m := range Must(parser.TextToMetricFamilies(strings.NewReader(body)))["rtid_federate_blocking"].Metric {
		blocking[m.Label[0].GetValue()] = m.Gauge.GetValue()
	}
	if len(blocking) != 2 || blocking[name] != 1 || blocking["waiter"] != 0 || !strings.Contains(body, `rtid_federation_stalled{federation="yard"} 1`) {
		t.Errorf("%v in\n%s", blocking, body)
	}
}

func TestCustomCertificate(t *testing.T) {
	dir, _ := newCredentials(t)
	other, _ := newCredentials(t)
	own := filepath.Join(dir, "console.pem")
	OK(os.WriteFile(own, nil, 0o600))
	if _, err := console.Listen(":0", console.Config{Credentials: dir}); err == nil || !strings.Contains(err.Error(), own) {
		t.Errorf("an empty certificate gave %v", err)
	}
	OK(os.Rename(filepath.Join(other, tlsconfig.NodeFile), own))
	f := newFixtureWithConsole(t, Must(console.ListenWithTLS(dir)))
	f.trustCertificate(other)
	f.expectResponse(http.StatusOK, "ok", "GET /healthz")
}

func (f *fixture) trustCertificate(credentials string) {
	client := Must(tlsconfig.LoadClient(credentials))
	f.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: client.RootCAs, ServerName: client.ServerName}}
}

// The browser's connection buffers one byte, so the console blocks in a write once the response has begun.
func TestBlockedBrowserDoesNotBlockFederates(t *testing.T) {
	const steps, size = 2000, 32 << 10
	pipe := bufconn.Listen(1)
	f := newFixtureWithConsole(t, Must(console.ListenOnPipe(pipe)))
	sender, receiver, received := f.join("sender"), f.join("receiver"), 0
	OK(receiver.SubscribeMsg(f.ctx, "BaseMsg.A_Inter", func(*federate.BaseMsg) { received++ }))
	browser := Must(pipe.Dial())
	defer browser.Close()
	fmt.Fprint(browser, "GET /api/watch?messages=1 HTTP/1.1\r\nHost: localhost\r\n\r\n")
	if head := Must(io.ReadAll(io.LimitReader(browser, 12))); string(head) != "HTTP/1.1 200" {
		t.Fatalf("%q", head)
	}
	content := make([]byte, size)
	f.startStepping(sender, steps*step, func() error { return sender.SendMsg(f.ctx, "BaseMsg.A_Inter", &federate.BaseMsg{MsgContent: content}) })
	f.startStepping(receiver, steps*step, doNothing)
	f.steppers.Wait()
	if received != steps {
		t.Errorf("%d of %d messages arrived", received, steps)
	}
	if SystemTestsEnabled() {
		WaitFor(f, "the browser to be disconnected", func() bool { _, err := browser.Write(nil); return err != nil })
	}
}
