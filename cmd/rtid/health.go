package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/federate"
)

// healthTimeout bounds the wait for a daemon that listens and does not answer.
const healthTimeout = 3 * time.Second

func newHealthCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:     "health",
		Short:   "Succeed if a daemon serves, and is not draining",
		Args:    cobra.NoArgs,
		PreRunE: setFlagsFromEnvironment,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkHealth(cmd.Context(), address); err != nil {
				return err
			}
			return printResult(cmd, map[string]string{"status": "SERVING"}, "SERVING")
		},
	}
	cmd.Flags().StringVar(&address, "rti", getLocalDaemonAddress(os.Getenv("RTID_LISTEN")), "the daemon's `address`")
	return cmd
}

// getLocalDaemonAddress returns the address of a daemon with the same environment, as in a container's health check.
func getLocalDaemonAddress(listen string) string {
	host, port, err := net.SplitHostPort(listen)
	if err != nil {
		return federate.DefaultAddress
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}

// checkHealth needs no credentials: the health service is unauthenticated.
func checkHealth(ctx context.Context, address string) error {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	health, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, nil)
	if err != nil {
		return fmt.Errorf("no RTI answers at %s: %s", address, status.Convert(err).Message())
	}
	if health.Status != grpc_health_v1.HealthCheckResponse_SERVING {
		return fmt.Errorf("the RTI at %s is %v", address, health.Status)
	}
	return nil
}
