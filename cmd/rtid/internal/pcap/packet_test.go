package pcap

import (
	"bytes"
	"slices"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"pgregory.net/rapid"

	"github.com/rtid/rtid/internal/protocol/simnet"
	"github.com/rtid/rtid/proto/basemsg"
)

// gopacket's tables would slow the start of every rtid process, so it is used only in tests, as a reference implementation.
func TestLengthsAndChecksumsMatchGopacket(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		content := rapid.SliceOfN(rapid.Byte(), 1, 99).Draw(r, "content")
		data := newTCPMessage(client, basemsg.Data, 0)
		data.MsgContent = content
		file := writeCapture(t, slices.Concat(tcpSession[:2], []basemsg.Msg{data,
			{SendSockAddr: client, RecvSockAddr: server, MsgContent: content},
			{SendSockAddr: client, RecvSockAddr: server, MsgContent: bytes.Repeat([]byte{0xff}, simnet.MaxDatagramBytes)},
			{SendSockAddr: server, RecvSockAddr: client, MsgType: basemsg.Refuse}})...)
		reader, err := pcapgo.NewNgReader(bytes.NewReader(file), pcapgo.DefaultNgReaderOptions)
		if err != nil {
			r.Fatal(err)
		}
		for range 8 {
			packet, _, err := reader.ReadPacketData()
			if expected := reserializePacket(packet); err != nil || !bytes.Equal(packet, expected) {
				r.Fatalf("got %.80x, %v, expected %.80x", packet, err, expected)
			}
		}
	})
}

func reserializePacket(data []byte) []byte {
	packet, buffer := gopacket.NewPacket(data, layers.LayerTypeIPv4, gopacket.Default), gopacket.NewSerializeBuffer()
	switch inner := packet.TransportLayer().(type) {
	case *layers.TCP:
		_ = inner.SetNetworkLayerForChecksum(packet.NetworkLayer())
	case *layers.UDP:
		_ = inner.SetNetworkLayerForChecksum(packet.NetworkLayer())
	}
	if gopacket.SerializePacket(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, packet) != nil {
		return nil
	}
	return buffer.Bytes()
}
