package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"github.com/rtid/rtid/cmd/rtid/internal/console"
	"github.com/rtid/rtid/cmd/rtid/internal/launcher"
	"github.com/rtid/rtid/federate"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	"github.com/rtid/rtid/rti"
)

// pipeBufferBytes is the buffer between a daemon and its console.
const pipeBufferBytes = 64 << 10

// consoleFlags holds the web console's flags, and the console once it listens. Console stays nil without --http.
type consoleFlags struct {
	*console.Console
	address string
	names   []string
	log     *slog.Logger
}

func (f *consoleFlags) registerFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.address, "http", "", "`address` for the web console, metrics and health checks, such as 127.0.0.1:8080")
	cmd.Flags().StringSliceVar(&f.names, "http-names", nil, "further host `names` by which browsers reach the console")
}

func (f *consoleFlags) listen(credentials string, log *slog.Logger) (err error) {
	f.log = log
	if f.address == "" {
		return nil
	}
	if f.Console, err = console.Listen(f.address, console.Config{Credentials: credentials, Names: f.names, Logger: log}); err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	return nil
}

func (f *consoleFlags) close() {
	if f.Console != nil {
		f.Close()
	}
}

// serveConsole leaves the federations running if the console fails.
func (f *consoleFlags) serveConsole(ready context.Context, admin adminpb.AdminClient, disconnect func()) {
	defer disconnect()
	if err := f.Serve(ready, admin); err != nil {
		f.log.Error("the console has stopped", "cause", err)
	}
}

// serveInProcess connects the console to server over an in-memory pipe, because the server's address may require a client certificate.
func (f *consoleFlags) serveInProcess(ready context.Context, server *rti.Server) {
	pipe := bufconn.Listen(pipeBufferBytes)
	go func() { _ = server.Serve(pipe) }() // the pipe fails only by closing
	conn, err := grpc.NewClient("passthrough:///console", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return pipe.DialContext(ctx) }))
	if err != nil {
		panic(err) // the target and the options are fixed
	}
	go f.serveConsole(ready, adminpb.NewAdminClient(conn), func() { _ = conn.Close() })
}

// attachToRun starts listening, and sets options.OnRTI to connect the console to the run's RTI once that has an address.
func (f *consoleFlags) attachToRun(cmd *cobra.Command, options *launcher.Options) error {
	err := f.listen(os.Getenv(federate.EnvCredentials), slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
	if f.Console == nil {
		return err
	}
	hint := ""
	if options.Pace == 0 {
		hint = ", until the run ends; --pace 1 leaves time to watch"
	}
	printNotice(cmd, "the console is at %s%s", f.URL(), hint)
	options.OnRTI = func(address string) error {
		admin, err := federate.NewAdmin(federate.WithRTI(address))
		if err == nil {
			go f.serveConsole(cmd.Context(), admin, admin.Close)
		}
		return err
	}
	return nil
}
