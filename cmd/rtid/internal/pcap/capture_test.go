package pcap

import (
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/rtid/rtid/internal/protocol/recordfile"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/basemsg"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync"
)

var client, server = netip.MustParseAddrPort("10.0.0.1:40000"), netip.MustParseAddrPort("10.0.0.2:40001")

func newTCPMessage(from netip.AddrPort, kind basemsg.MsgType, size int) basemsg.Msg {
	to := map[netip.AddrPort]netip.AddrPort{client: server, server: client}[from]
	return basemsg.Msg{SendSockAddr: from, RecvSockAddr: to, CommType: basemsg.TCP, MsgType: kind, MsgContent: bytes.Repeat([]byte{'x'}, size)}
}

// writeCapture delivers each message to two receivers, the last message first.
func writeCapture(t *testing.T, messages ...basemsg.Msg) []byte {
	names, class := strings.Fields("SendSockAddr RecvSockAddr CurrentTime EventTime MsgType CommType MsgLength MsgContent"), &pb.InteractionClass{}
	for i, name := range names {
		class.Parameters = append(class.Parameters, &pb.HandleAndName{Name: name, Handle: wire.EncodeHandle(uint32(i + 1))})
	}
	var records []*recordfile.Record
	for i, m := range slices.Backward(messages) {
		codec, _ := wire.NewBaseMsgCodec(class)
		values, _ := codec.Encode(&m, &timesync.Clock{})
		r := &recordfile.Record{Class: "HLAinteractionRoot." + basemsg.Outer, Serial: uint64(i), Time: timesync.Time(i) * timesync.Time(time.Second)}
		for j, v := range values {
			r.Values = append(r.Values, recordfile.Value{Name: names[j], Bytes: v.Bytes})
		}
		records = append(records, r, r)
	}
	var file bytes.Buffer
	if err := Write(&file, time.Unix(100, 0), slices.Values(records)); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func summarizeCapture(t *testing.T, file []byte) (lines []string) {
	reader, err := pcapgo.NewNgReader(bytes.NewReader(file), pcapgo.DefaultNgReaderOptions)
	if err != nil {
		t.Fatal(err)
	}
	for data, info, err := reader.ReadPacketData(); err == nil; data, info, err = reader.ReadPacketData() {
		packet := gopacket.NewPacket(data, layers.LayerTypeIPv4, gopacket.Default)
		inner := packet.Layers()[1]
		packetType := inner.LayerType().String()
		if inner.LayerType() == layers.LayerTypeTCP {
			packetType = map[byte]string{0x02: "SYN", 0x12: "SYN-ACK", 0x10: "ACK", 0x18: "PSH", 0x11: "FIN", 0x14: "RST"}[inner.LayerContents()[13]]
		}
		lines = append(lines, fmt.Sprint(info.Timestamp.Unix(), " ", packet.NetworkLayer().NetworkFlow().Src(), " ", packetType, " ", len(inner.LayerPayload())))
	}
	return lines
}

var tcpSession = []basemsg.Msg{
	newTCPMessage(client, basemsg.Connect, 0), newTCPMessage(server, basemsg.Accept, 0), newTCPMessage(client, basemsg.Data, 70_000), newTCPMessage(server, basemsg.Window, 4),
	newTCPMessage(server, basemsg.Data, 3), newTCPMessage(client, basemsg.Close, 0), newTCPMessage(server, basemsg.Close, 0),
}

func TestMessagesBecomePacketsOnceAndInOrder(t *testing.T) {
	got := summarizeCapture(t, writeCapture(t, append(slices.Clone(tcpSession), newTCPMessage(client, basemsg.Connect, 0), newTCPMessage(server, basemsg.Refuse, 0),
		basemsg.Msg{RecvSockAddr: server, MsgContent: []byte("hi")}, basemsg.Msg{SendSockAddr: server, RecvSockAddr: client, MsgType: basemsg.Refuse},
		basemsg.Msg{RecvSockAddr: netip.MustParseAddrPort("[::1]:7")})...))
	expected := []string{
		"100 10.0.0.1 SYN 0", "101 10.0.0.2 SYN-ACK 0", "101 10.0.0.1 ACK 0",
		"102 10.0.0.1 PSH 65495", "102 10.0.0.2 ACK 0", "102 10.0.0.1 PSH 4505", "102 10.0.0.2 ACK 0", "104 10.0.0.2 PSH 3", "104 10.0.0.1 ACK 0",
		"105 10.0.0.1 FIN 0", "105 10.0.0.2 ACK 0", "106 10.0.0.2 FIN 0", "106 10.0.0.1 ACK 0",
		"107 10.0.0.1 SYN 0", "108 10.0.0.2 RST 0", "109 0.0.0.0 UDP 2", "110 10.0.0.2 ICMPv4 28",
	}
	if !slices.Equal(got, expected) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestTsharkDistinguishesConnectionsOnSamePorts(t *testing.T) {
	SkipUnlessSystemTests(t, "needs tshark")
	path := filepath.Join(t.TempDir(), "twice.pcapng")
	if err := os.WriteFile(path, writeCapture(t, slices.Concat(tcpSession, tcpSession)...), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := exec.Command("tshark", "-n", "-r", path, "-o", "tcp.check_checksum:TRUE", "-T", "fields", "-e", "tcp.stream", "-e", "tcp.seq",
		"-Y", "tcp.flags.fin == 1 || _ws.malformed || _ws.expert.severity >= warning").Output()
	if expected := "0\t70001\n0\t4\n1\t70001\n1\t4\n"; err != nil || string(got) != expected {
		t.Errorf("got %q, %v", got, err)
	}
}
