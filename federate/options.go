package federate

import (
	"cmp"
	"crypto/tls"
	"net"
	"os"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/rtid/rtid/internal/base/textio"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/tlsconfig"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

// DefaultAddress is the default listen address of `rtid serve`.
const DefaultAddress = "127.0.0.1:15160"

// The environment variables through which `rtid run` configures a federate.
// Every client reads EnvRTI and EnvVia; [JoinFromEnv] reads the rest.
const (
	EnvRTI        = "RTID_RTI"        // host:port
	EnvVia        = "RTID_VIA"        // "grpc" or "fedpro" selects that transport instead of shared memory
	EnvFederation = "RTID_FEDERATION" // the federation's name
	EnvName       = "RTID_FEDERATE"   // the federate's name
	EnvStep       = "RTID_STEP"       // a duration, such as 10ms
	EnvLatency    = "RTID_LATENCY"    // a duration: the federate's lookahead
	EnvUntil      = "RTID_UNTIL"      // a duration
)

// EnvCredentials names the credentials directory for an RTI that is not on loopback.
const EnvCredentials = "RTID_CREDENTIALS"

// An Option changes how a federate connects or joins, or how a federation is created.
type Option func(*settings)

type settings struct {
	address              string
	credentialsDirectory string
	federateType         string
	modules              pb.Modules
	mim                  *pb.Module
	timeKind             string
	lookahead            *Time
	withoutRings         bool
	usesFedPro           bool
	password             string
	alwaysResume         bool // for tests, which have only one host
	mustExist            bool
	hasEcho              bool
	isBatching           bool
	isFederate           bool // false for Dial and NewAdmin
	err                  error
}

func buildSettings(options []Option) (*settings, error) {
	via := os.Getenv(EnvVia)
	s := &settings{address: cmp.Or(os.Getenv(EnvRTI), DefaultAddress), withoutRings: via == wire.TransportGRPC, usesFedPro: via == wire.TransportFedPro}
	for _, option := range options {
		option(s)
	}
	if _, _, err := net.SplitHostPort(s.address); err != nil {
		return s, exception.ConnectionFailed.Errorf("an RTI's address is HOST:PORT, such as %s, not %q", DefaultAddress, s.address)
	}
	return s, s.err
}

// WithRTI sets the RTI's host:port. The default is $RTID_RTI, or else [DefaultAddress].
func WithRTI(address string) Option { return func(s *settings) { s.address = address } }

// WithCredentials connects by mutual TLS, with the directory that `rtid credentials` created.
func WithCredentials(directory string) Option {
	return func(s *settings) { s.credentialsDirectory = directory }
}

func (s *settings) loadTransportCredentials() (credentials.TransportCredentials, error) {
	config, err := s.loadTLSConfig()
	if config == nil {
		return insecure.NewCredentials(), err
	}
	return credentials.NewTLS(config), nil
}

func (s *settings) isLoopback() bool {
	host, _, _ := net.SplitHostPort(s.address)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// loadTLSConfig returns nil for plaintext.
func (s *settings) loadTLSConfig() (*tls.Config, error) {
	directory := s.credentialsDirectory
	if directory == "" && !s.isLoopback() {
		directory = os.Getenv(EnvCredentials)
	}
	if directory == "" {
		return nil, nil
	}
	config, err := tlsconfig.LoadClient(directory)
	if err != nil {
		return nil, exception.InvalidCredentials.Errorf("%v", err)
	}
	return config, nil
}

// WithType sets the federate's type, which is only a description.
func WithType(federateType string) Option { return func(s *settings) { s.federateType = federateType } }

// WithModule adds an object-model module. The name is used only in error messages. BaseMsg needs no module.
func WithModule(name string, content []byte) Option {
	return func(s *settings) {
		s.modules.Modules = append(s.modules.Modules, &pb.Module{File: &pb.Module_File{Name: name, Content: content}})
	}
}

// WithMIM gives [RTI.Create] a module that extends the built-in management model.
func WithMIM(name string, content []byte) Option {
	return func(s *settings) { s.mim = &pb.Module{File: &pb.Module_File{Name: name, Content: content}} }
}

// WithModuleFiles adds object-model modules from this process's files.
func WithModuleFiles(paths ...string) Option {
	return func(s *settings) {
		for _, path := range paths {
			content, err := textio.ReadFile(path, wire.MaxItemBytes)
			if err != nil {
				s.err = exception.CouldNotOpenFOM.Errorf("%v", err)
			}
			WithModule(path, content)(s)
		}
	}
}

// WithFloatTime requests a federation on HLAfloat64Time. By default, a new federation uses HLAinteger64Time.
func WithFloatTime() Option { return func(s *settings) { s.timeKind = timesync.FloatTime.String() } }

// WithLookahead makes the federate regulating and constrained as it joins.
func WithLookahead(lookahead Time) Option { return func(s *settings) { s.lookahead = &lookahead } }

// WithoutRings uses gRPC instead of shared-memory rings, even on the RTI's host.
func WithoutRings() Option { return func(s *settings) { s.withoutRings = true } }

// WithFederateProtocol uses the standard's Federate Protocol as the transport, instead of gRPC and shared-memory rings.
func WithFederateProtocol() Option { return func(s *settings) { s.usesFedPro = true } }

// WithBatching collects consecutive sends in the process for up to a millisecond, which makes a stream over gRPC or the
// Federate Protocol several times faster. The process must then call Resign or Close before it exits, or lose the last batch.
// The option has no effect on shared memory.
func WithBatching() Option { return func(s *settings) { s.isBatching = true } }

// WithPassword sets the password that an RTI may require of a Federate Protocol client.
func WithPassword(password string) Option { return func(s *settings) { s.password = password } }

// WithoutCreating makes [Join] fail if the federation does not exist.
func WithoutCreating() Option { return func(s *settings) { s.mustExist = true } }

// WithEcho makes the federate receive its own interactions, like any other subscriber.
func WithEcho() Option { return func(s *settings) { s.hasEcho = true } }

// WithOptions combines several options into one.
func WithOptions(options ...Option) Option {
	return func(s *settings) {
		for _, option := range options {
			option(s)
		}
	}
}
