package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/transport/resume"
	"github.com/rtid/rtid/internal/transport/shm"
	"github.com/rtid/rtid/rti"
)

const (
	gossipPort = "7946"
	// defaultFedProAddress is the address to which Federate Protocol clients connect by default.
	defaultFedProAddress = "127.0.0.1:15164"
)

// readyInfo holds the addresses that a daemon reports once it is serving.
type readyInfo struct {
	GRPC   string `json:"grpc"`
	FedPro string `json:"fedpro,omitempty"`
	HTTP   string `json:"http,omitempty"`
	Gossip string `json:"gossip,omitempty"`
}

type serveFlags struct {
	ringGroup, saves               string
	drain                          time.Duration
	listen, readyFile, credentials string
	fedpro, passwordFile, modules  string
	plainFrom                      []string
	grace                          time.Duration
	cluster                        rti.Membership
	console                        consoleFlags
}

func newServeCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Run the RTI daemon",
		Long:    "Run the RTI daemon.\n\nEvery flag can come from the environment: RTID_READY_FILE for --ready-file, and so on. The flag wins.",
		Args:    cobra.NoArgs,
		PreRunE: setFlagsFromEnvironment,
		RunE:    func(cmd *cobra.Command, _ []string) error { return flags.serve(cmd) },
	}
	cmd.Flags().StringVar(&flags.listen, "listen", federate.DefaultAddress, "`address` for gRPC; port 0 picks a free one")
	cmd.Flags().StringVar(&flags.fedpro, "fedpro", "", "`address` for the standard's Federate Protocol (default if --listen has its default port: "+defaultFedProAddress+", if it is free)")
	flags.console.registerFlags(cmd)
	cmd.Flags().StringVar(&flags.passwordFile, "password-file", "", "`file` with the password that clients of the Federate Protocol must give")
	cmd.Flags().StringVar(&flags.readyFile, "ready-file", "", "write the address to this `file`, as JSON, once serving")
	cmd.Flags().StringVar(&flags.credentials, "credentials", "", "`folder` from rtid credentials, which opens the daemon to other hosts")
	cmd.Flags().StringSliceVar(&flags.plainFrom, "plain-from", nil, "`addresses` or networks of other hosts that may connect without TLS")
	cmd.Flags().StringVar(&flags.saves, "saves", "", "`folder` for saved federations (default: rtid/saves in the user's folder for state)")
	cmd.Flags().StringVar(&flags.modules, "modules", "", "`directory` with the object-model modules that clients name by file name or URL")
	cmd.Flags().StringVar(&flags.ringGroup, "ring-group", "", "federates of other users in this `group` get shared memory too")
	cmd.Flags().DurationVar(&flags.drain, "drain", defaultDrainTimeout, "how long federates have to leave after SIGTERM; a second signal closes at once")
	cmd.Flags().StringVar(&flags.cluster.Gossip, "gossip", "", "`address` at which to meet other nodes (default in a cluster: port "+gossipPort+" of --listen's host)")
	cmd.Flags().StringSliceVar(&flags.cluster.Join, "join", nil, "gossip `addresses` of other nodes")
	cmd.Flags().StringVar(&flags.cluster.Node, "node", "", "this node's `name` (default: the host's)")
	cmd.Flags().StringVar(&flags.cluster.Founder, "founder", "", "`name` of the node that decides creation (default: the one without --join)")
	cmd.Flags().DurationVar(&flags.grace, "grace", resume.DefaultGrace, "how long another host may go unheard; make it long to debug")
	addLogFlags(cmd)
	return cmd
}

func (f *serveFlags) buildConfig(cmd *cobra.Command) (config rti.Config, err error) {
	if config.Logger, err = newLogger(cmd); err != nil {
		return config, err
	}
	config.Grace = f.grace
	if f.grace <= 0 {
		return config, errors.New("--grace must be positive")
	}
	for _, text := range f.plainFrom {
		if address, err := netip.ParseAddr(text); err == nil {
			text = netip.PrefixFrom(address, address.BitLen()).String()
		}
		network, err := netip.ParsePrefix(text)
		if err != nil {
			return config, fmt.Errorf("--plain-from takes IP addresses, or networks such as 192.0.2.0/24, not %q", text)
		}
		config.PlainFrom = append(config.PlainFrom, network)
	}
	if config.Saves, err = prepareSavesDirectory(f.saves); err != nil {
		return config, err
	}
	if f.ringGroup != "" {
		if config.RingGroup, err = rti.LookupRingGroup(f.ringGroup); err != nil {
			return config, fmt.Errorf("--ring-group: %w", err)
		}
	}
	if f.passwordFile != "" {
		if config.Password, err = readPassword(f.passwordFile); err != nil {
			return config, fmt.Errorf("--password-file: %w", err)
		}
	}
	if f.credentials != "" {
		config.Credentials, err = rti.LoadCredentials(f.credentials)
	}
	return config, err
}

func (f *serveFlags) serve(cmd *cobra.Command) error {
	config, err := f.buildConfig(cmd)
	if err != nil {
		return err
	}
	if f.modules != "" {
		if config.Modules, err = os.OpenRoot(f.modules); err != nil {
			return fmt.Errorf("--modules: %w", err)
		}
		defer config.Modules.Close()
	}
	listener, err := config.Listen(f.listen)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w: if that is another daemon, `rtid status` shows it; --listen chooses another port", err)
	} else if err != nil {
		return err
	}
	defer listener.Close()
	fedproListener, err := f.listenFedPro(cmd, config)
	if err != nil {
		return err
	}
	if err := f.console.listen(f.credentials, config.Logger); err != nil {
		return err
	}
	defer f.console.close()
	shm.ManageGOMAXPROCS()
	server := rti.New(config)
	defer server.Close()
	context.AfterFunc(cmd.Context(), func() { drainAndClose(server, f.drain, config.Logger) })
	ready := readyInfo{GRPC: listener.Addr().String()}
	text := "serving on " + ready.GRPC
	if fedproListener != nil {
		defer fedproListener.Close()
		ready.FedPro = fedproListener.Addr().String()
		text += ", and the Federate Protocol on " + ready.FedPro
	}
	if ready.Gossip, err = f.joinCluster(cmd.Context(), server, ready.GRPC); err != nil {
		return err
	}
	if f.console.Console != nil {
		ready.HTTP = f.console.Addr().String()
		text += "\nthe console is at " + f.console.URL()
		f.console.serveInProcess(cmd.Context(), server)
	}
	if f.readyFile != "" {
		if err := writeReadyFile(f.readyFile, ready); err != nil {
			return err
		}
		defer os.Remove(f.readyFile)
	}
	if err := printResult(cmd, ready, text); err != nil {
		return err
	}
	return serveAll(server, listener, fedproListener)
}

// serveAll serves every non-nil listener, and returns when the first Serve call returns.
func serveAll(server *rti.Server, listeners ...net.Listener) error {
	ended := make(chan error, len(listeners))
	for _, listener := range listeners {
		if listener != nil {
			go func() { ended <- server.Serve(listener) }()
		}
	}
	return <-ended
}

// listenFedPro returns nil if there is no separate Federate Protocol listener. Without --fedpro, only
// a daemon on the default port tries defaultFedProAddress, so that several daemons can share a host.
func (f *serveFlags) listenFedPro(cmd *cobra.Command, config rti.Config) (net.Listener, error) {
	if f.fedpro != "" {
		return config.Listen(f.fedpro)
	}
	if getPort(f.listen) != getPort(federate.DefaultAddress) || cmd.Flags().Changed("fedpro") {
		return nil, nil
	}
	listener, err := config.Listen(defaultFedProAddress)
	if err != nil {
		config.Logger.Warn("the Federate Protocol is served only on "+f.listen, "cause", err)
	}
	return listener, nil
}

func getPort(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

// joinCluster does nothing unless a flag asks for a cluster.
func (f *serveFlags) joinCluster(ctx context.Context, server *rti.Server, address string) (gossip string, err error) {
	m := f.cluster
	if m.Gossip+m.Node+m.Founder == "" && len(m.Join) == 0 {
		return "", nil
	}
	host, _, _ := net.SplitHostPort(f.listen)
	m.Address, m.Gossip = address, cmp.Or(m.Gossip, net.JoinHostPort(host, gossipPort))
	if getPort(m.Gossip) != "0" { // with an ephemeral port, a restart forms a new cluster
		m.State = filepath.Join(getStateDirectory(), "rtid", "names")
	}
	return server.JoinCluster(ctx, m)
}

// writeReadyFile writes the file atomically, so that no reader sees partial content.
func writeReadyFile(path string, ready readyInfo) error {
	content, err := json.Marshal(ready)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".part", append(content, '\n'), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".part", path)
}
