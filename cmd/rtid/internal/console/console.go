// Package console serves an RTI's web console, metrics and health checks over HTTP.
// All data comes from the admin service, so the console holds no federation lock.
package console

import (
	"cmp"
	"context"
	"crypto/tls"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"github.com/rtid/rtid/internal/transport/tlsconfig"
	adminv1 "github.com/rtid/rtid/proto/rtid/admin/v1"
)

const (
	// maxConnections limits concurrent connections. Further connections wait to be accepted.
	maxConnections = 256
	maxHeaderBytes = 32 << 10
	// requestTimeout limits the time for a client to send a request or read a response, and for the RTI to respond.
	requestTimeout = 10 * time.Second
)

//go:embed web
var embedded embed.FS

// Config holds a console's settings. The zero value serves loopback.
type Config struct {
	// Credentials is a directory created by `rtid credentials`. A non-loopback address requires it.
	Credentials string
	// Names are further host names or addresses by which browsers reach the console.
	Names []string
	// Logger receives the HTTP server's errors. Nil discards them.
	Logger *slog.Logger
}

// Console is an HTTP server.
type Console struct {
	listener      net.Listener
	server        *http.Server
	accessControl accessControl
}

// Listen listens on address. The console serves plain HTTP on loopback, and HTTPS with token authentication elsewhere.
func Listen(address string, config Config) (*Console, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address)
	c := &Console{accessControl: accessControl{hostNames: append([]string{"localhost", host}, config.Names...)}}
	c.server = &http.Server{
		ReadHeaderTimeout: requestTimeout, WriteTimeout: 2 * requestTimeout, IdleTimeout: 6 * requestTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(cmp.Or(config.Logger, slog.New(slog.DiscardHandler)).Handler(), slog.LevelDebug),
	}
	if !resolved.IP.IsLoopback() {
		if err := c.enableTLS(resolved, config.Credentials); err != nil {
			return nil, err
		}
	}
	if c.listener, err = net.Listen("tcp", resolved.String()); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Console) enableTLS(address *net.TCPAddr, credentials string) error {
	if credentials == "" {
		return fmt.Errorf("a console on %v needs credentials, because it is open to other hosts: make them with `rtid credentials`, or use 127.0.0.1:%d", address, address.Port)
	}
	certificate, token, err := tlsconfig.LoadConsole(credentials)
	if err != nil {
		return err
	}
	c.accessControl.requireToken(token, certificate.Leaf)
	c.server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS13}
	return nil
}

// Addr returns the address that the console listens on.
func (c *Console) Addr() net.Addr { return c.listener.Addr() }

// URL returns the console's URL for a browser on this host.
func (c *Console) URL() string {
	host := c.Addr().String()
	if address := c.Addr().(*net.TCPAddr); address.IP.IsUnspecified() {
		host = fmt.Sprint("localhost:", address.Port)
	}
	if c.accessControl.tokenHash != nil {
		return "https://" + host
	}
	return "http://" + host
}

// Serve serves the data of admin until Close, and then returns nil. /readyz succeeds until ready is done.
func (c *Console) Serve(ready context.Context, admin adminv1.AdminClient) error {
	c.server.Handler = c.accessControl.checkHostAndOrigin(c.buildRoutes(ready, api{admin}))
	listener := netutil.LimitListener(c.listener, maxConnections)
	if c.server.TLSConfig != nil {
		listener = tls.NewListener(listener, c.server.TLSConfig)
	}
	if err := c.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close closes the listener and every connection.
func (c *Console) Close() {
	_ = c.server.Close()
	_ = c.listener.Close() // in case it was never served
}

// buildRoutes requires the token on every route that returns data. Static files and health checks contain none.
func (c *Console) buildRoutes(ready context.Context, admin api) http.Handler {
	files, _ := fs.Sub(embedded, "web")
	mux := http.NewServeMux()
	mux.Handle("GET /", setContentType(http.FileServerFS(files)))
	mux.Handle("GET /healthz", newHealthHandler(nil))
	mux.Handle("GET /readyz", newHealthHandler(ready.Done()))
	mux.Handle("GET /metrics", c.accessControl.authenticate(newMetricsHandler(admin.client)))
	mux.Handle("GET /api/overview", c.accessControl.authenticate(newUnaryHandler(admin.getOverview)))
	mux.Handle("GET /api/model", c.accessControl.authenticate(newUnaryHandler(admin.getModel)))
	mux.Handle("POST /api/control", c.accessControl.authenticate(newUnaryHandler(admin.applyControl)))
	mux.Handle("GET /api/watch", c.accessControl.authenticate(http.HandlerFunc(admin.watchTraffic)))
	return requireUTF8Query(mux)
}

func newHealthHandler(ended <-chan struct{}) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-ended:
			http.Error(w, "stopping", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
		}
	})
}
