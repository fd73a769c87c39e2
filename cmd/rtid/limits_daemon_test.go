//go:build linux

package main

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/federate"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// startLimitedDaemon starts a daemon with memory and CPU rlimits. The daemon must survive the probe.
func startLimitedDaemon(t *testing.T, b rtidBinary, flags ...string) daemon {
	d := b.startServer(t, flags...)
	for resource, limit := range map[int]uint64{unix.RLIMIT_DATA: memoryLimitBytes, unix.RLIMIT_CPU: cpuLimitSeconds} {
		if err := unix.Prlimit(d.Process.Pid, resource, &unix.Rlimit{Cur: limit, Max: limit}, nil); err != nil {
			t.Fatal(err)
		}
	}
	return d
}

// limitFixture is a federate on a daemon with rlimits. Its FOM has a class of each kind and 33 dimensions.
type limitFixture struct {
	*federate.Federate
	t      *testing.T
	ctx    context.Context
	daemon daemon
	saves  string
}

func formatItems(format string, count int) (text string) {
	for i := range count {
		text += fmt.Sprintf(format, i)
	}
	return text
}

var limitsModel = "(FED (spaces (space S" + formatItems("(dimension D%d)", 33) + "))" +
	"(objects (class ObjectRoot (class Thing) (class Wide" + formatItems("(attribute A%d reliable receive S)", 1023) + ")))" +
	"(interactions (class InteractionRoot reliable receive (class Note reliable timestamp (parameter Text)))))"

// withDaemon returns a probe that runs exceedLimit, and then checks that the daemon still accepts a client.
func withDaemon(exceedLimit func(m limitFixture) error) limitProbe {
	return func(t *testing.T, b rtidBinary) error {
		m := limitFixture{t: t, ctx: t.Context(), saves: t.TempDir()}
		m.daemon = startLimitedDaemon(t, b, "--saves", m.saves)
		m.Federate = m.daemon.join(t, "m", federate.WithModule("m.fed", []byte(limitsModel)), federate.WithLookahead(1))
		m.OnSaves(federate.Saves{Save: func(string) error { return nil }, Restore: func(string, string) error { return nil }})
		err := exceedLimit(m)
		if _, err := m.dialRTI().Federations(m.ctx); err != nil {
			t.Errorf("listing federations after the probe: %v", err)
		}
		return err
	}
}

func (m limitFixture) dialRTI() *federate.RTI {
	r, err := federate.Dial(m.ctx, federate.WithRTI(m.daemon.address))
	if err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(r.Close)
	return r
}

// repeatUntilError calls action count times and returns the first error, so nil means that the limit was not enforced.
func repeatUntilError(count int, action func(name string) error) (err error) {
	for i := 0; i < count && err == nil; i++ {
		err = action(fmt.Sprint("n", i))
	}
	return err
}

func (m limitFixture) sendNotes(count, size int) error {
	note, err := m.Publish(m.ctx, "Note")
	if err != nil {
		return err
	}
	parameter, _ := note.Parameter("Text")
	text := parameter.With(make([]byte, size))
	err = repeatUntilError(count, func(string) error {
		_, err := m.SendAt(m.ctx, note, 9, text)
		return err
	})
	_, statusErr := m.Status(m.ctx)
	return cmp.Or(err, statusErr)
}

func (m limitFixture) registerObjects(class string, count int) error {
	c, err := m.PublishObjects(m.ctx, class)
	if err != nil {
		return err
	}
	return repeatUntilError(count/1024+1, func(string) error {
		_, err := m.RegisterMany(m.ctx, c, 1024)
		return err
	})
}

func listDaemonLimitCases() []limitCase {
	long := strings.Repeat("n", 257)
	return []limitCase{
		{"name of a federation", "limit of 256", withDaemon(func(m limitFixture) error { return m.dialRTI().Create(m.ctx, long) })},
		{"name of an object", "limit of 256", withDaemon(func(m limitFixture) error { return m.ReserveNames(m.ctx, long) })},
		{"label of a save", "limit of 256", withDaemon(func(m limitFixture) error { return m.Save(m.ctx, long) })},
		{"tag of a point", "limit of 16384", withDaemon(func(m limitFixture) error { return m.RegisterPoint(m.ctx, "p", make([]byte, 16<<10+1)) })},
		{"message", "limit of 16777216", withDaemon(func(m limitFixture) error { return m.sendNotes(1, 16<<20+1) })},
		{"tag of a transfer", "limit of 65536", withDaemon(func(m limitFixture) error {
			c, _ := m.PublishObjects(m.ctx, "Wide")
			a, _ := c.Attribute("A0")
			o, err := m.Register(m.ctx, c)
			return cmp.Or(err, m.Offer(m.ctx, o, make([]byte, 64<<10+1), a))
		})},
		{"dimensions of a region", "32 dimensions", withDaemon(func(m limitFixture) error {
			var ranges []federate.Range
			for i := range 33 {
				d, _ := m.Dimension(m.ctx, fmt.Sprint("D", i))
				ranges = append(ranges, d.Range(0, 1))
			}
			_, err := m.CreateRegion(m.ctx, ranges...)
			return err
		})},
		{"sparse save", "at most 1024 MiB", withDaemon(func(m limitFixture) error { return m.restoreFrom(newSparseFile("rtidsave")) })},
		{"endless save", "at most 1024 MiB", withDaemon(func(m limitFixture) error { return m.restoreFrom(linkToDevZero) })},
		{"frame before a connect", "closed", withDaemon(func(m limitFixture) error {
			conn, err := net.Dial("tcp", m.daemon.address)
			if err != nil {
				return err
			}
			defer conn.Close()
			_, err = io.Copy(conn, io.MultiReader(strings.NewReader(string(binary.BigEndian.AppendUint32(nil, 64<<10+1))), io.LimitReader(&cyclicReader{items: long}, 1<<30)))
			if errors.Is(err, unix.EPIPE) || errors.Is(err, unix.ECONNRESET) {
				return net.ErrClosed // no session exists yet that could carry an error message
			}
			return err
		})},
	}
}

func (m limitFixture) restoreFrom(f fileCreator) error {
	return cmp.Or(f(filepath.Join(m.saves, fmt.Sprintf("%x.save", sha256.Sum256([]byte("f\ns"))))), m.Restore(m.ctx, "s"))
}

const createWithModule, commitRegions = 6, 110

func encodeField(number protowire.Number, body []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), body)
}

// encodeEmptyItems encodes a repeated field of count empty messages.
func encodeEmptyItems(count int) []byte { return bytes.Repeat(encodeField(1, nil), count) }

// sendRawCall sends, on a separate session, a call that the Go client would not produce.
func (m limitFixture) sendRawCall(number protowire.Number, request []byte) error {
	conn, err := grpc.NewClient(m.daemon.address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer conn.Close()
	session, err := pb.NewRTIClient(conn).Session(m.ctx)
	if err != nil {
		return err
	}
	var calls pb.Calls
	calls.ProtoReflect().SetUnknown(encodeField(1, encodeField(number, request)))
	_ = session.Send(&calls) // Recv returns the error
	_, err = session.Recv()
	return err
}

func listLargeDaemonLimitCases() []limitCase {
	return []limitCase{
		{"federations", "limit of 1024 federations", withDaemon(func(m limitFixture) error {
			r := m.dialRTI()
			return repeatUntilError(1024, func(name string) error { return r.Create(m.ctx, name) })
		})},
		{"points", "limit of 1024 open", withDaemon(func(m limitFixture) error {
			return repeatUntilError(1025, func(name string) error { return m.RegisterPoint(m.ctx, name, make([]byte, 16<<10)) })
		})},
		{"endless module of a client", "limit of 64 MiB", withDaemon(func(m limitFixture) error {
			return m.dialRTI().Create(m.ctx, "g", federate.WithModuleFiles("/dev/zero"))
		})},
		{"module in a call", "limit of 32 MiB", withDaemon(func(m limitFixture) error {
			return m.dialRTI().Create(m.ctx, "g", federate.WithModule("large", make([]byte, 32<<20+1)))
		})},
		{"call", "limit of 67108864", withDaemon(func(m limitFixture) error {
			return m.dialRTI().Create(m.ctx, "g", federate.WithModule("large", make([]byte, 64<<20)))
		})},
		{"handles in a call", "limit of 2097152", withDaemon(func(m limitFixture) error {
			return m.sendRawCall(commitRegions, encodeField(1, encodeEmptyItems(30<<20)))
		})},
		{"modules in a call", "limit of 8192", withDaemon(func(m limitFixture) error {
			return m.dialRTI().Create(m.ctx, "g", slices.Repeat([]federate.Option{federate.WithModule("", []byte("(FED)"))}, 8193)...)
		})},
		{"inflated module", "limits of 32 MiB each", withDaemon(func(m limitFixture) error {
			var archive bytes.Buffer
			w := zip.NewWriter(&archive)
			_, err := w.CreateRaw(&zip.FileHeader{Name: "m", Method: zip.Deflate, UncompressedSize64: 1 << 40})
			closeErr := w.Close()
			request, _ := proto.Marshal(&pb.CreateWithModule{Module: &pb.Module{Compressed: archive.Bytes()}})
			return cmp.Or(err, closeErr, m.sendRawCall(createWithModule, request))
		})},
		{"saves", "at most 10000 saves", withDaemon(func(m limitFixture) error {
			return cmp.Or(repeatUntilError(10_000, func(name string) error { return newTextFile("")(filepath.Join(m.saves, name+".save")) }), m.Save(m.ctx, "s"))
		})},
		{"saves directory", "65536 MiB in all", withDaemon(func(m limitFixture) error {
			return cmp.Or(newSparseFile("")(filepath.Join(m.saves, "old.save")), m.Save(m.ctx, "s"))
		})},
		{"retractable messages", "64 MiB of messages", withDaemon(func(m limitFixture) error { return m.sendNotes(66, 1<<20) })},
		{"objects", "1048576 objects", withDaemon(func(m limitFixture) error { return m.registerObjects("Thing", 1<<20) })},
		{"attributes", "16777216 attributes", withDaemon(func(m limitFixture) error { return m.registerObjects("Wide", 1<<14) })},
		{"reserved names", "1048576 reserved names", withDaemon(func(m limitFixture) error {
			return repeatUntilError(17, func(prefix string) error {
				names := make([]string, 1<<16)
				for i := range names {
					names[i] = fmt.Sprint(prefix, "-", i)
				}
				return m.ReserveNames(m.ctx, names...)
			})
		})},
	}
}

func listSlowLimitCases() []limitCase {
	return []limitCase{
		{"bytes of a model", "256 MiB in all", probeWithFile("fom check f/*", newModuleDirectory(9, 31<<20))},
		{"federates", "limit of 4096 federates", withDaemon(func(m limitFixture) error {
			return repeatUntilError(4096, func(name string) error {
				f, err := federate.Join(m.ctx, "f", name, federate.WithRTI(m.daemon.address), federate.WithFederateProtocol())
				if err == nil {
					m.t.Cleanup(f.Close)
				}
				return err
			})
		})},
		{"regions", "1048576 regions", withDaemon(func(m limitFixture) error {
			d, _ := m.Dimension(m.ctx, "D0")
			return repeatUntilError(1<<20+1, func(string) error {
				_, err := m.CreateRegion(m.ctx, d.Range(0, 1))
				return err
			})
		})},
		{"uses of regions", "4194304 times", withDaemon(func(m limitFixture) error {
			c, _ := m.PublishObjects(m.ctx, "Wide")
			d, _ := m.Dimension(m.ctx, "D0")
			region, err := m.CreateRegion(m.ctx, d.Range(0, 1))
			all := make([]federate.Attribute, 1023)
			for i := range all {
				all[i], _ = c.Attribute(fmt.Sprint("A", i))
			}
			return cmp.Or(err, repeatUntilError(1<<22/len(all)+1, func(string) error {
				_, err := m.RegisterIn(m.ctx, c, region.For(all...))
				return err
			}))
		})},
	}
}
